/* What the CLI remembers between commands, in files of the user's state folder. Those files are
 * safe to delete. */
#ifndef CLI_FILES_SAVED_STATE_H
#define CLI_FILES_SAVED_STATE_H

#include "files/scan.h"

/* The manifest that the folder ROOT had when it was last sent, so that unchanged files need not be
 * read again. The manifest is empty if none was saved. */
struct manifest last_manifest_load(struct arena *arena, const char *root);
void last_manifest_save(struct arena *arena, const char *root, struct manifest files);

/* The same for what was last pushed as the data set NAME. A push with AS_IS has a manifest of its
 * own, since a file in the ordinary manifest counts as checked for credentials. */
struct manifest pushed_manifest_load(struct arena *arena, const char *name, bool as_is);
void pushed_manifest_save(struct arena *arena, const char *name, bool as_is, struct manifest files);

/* Where each data set was last pushed from. */
struct pushed_source {
    const char *name;
    const char *path; /* absolute, and without symbolic links */
    int64_t bytes;
};

struct pushed_sources {
    LIST_OF(struct pushed_source);
};

struct pushed_sources pushed_sources_load(struct arena *arena);

/* Replaces the saved source that has SOURCE's name or path. A SOURCE without a path only removes
 * the saved source. */
void pushed_source_save(struct arena *arena, struct pushed_source source);

/* The files that `berth get` has written into the user's folders, each as a hash of its path and
 * its digest. A PATH here is absolute and has no symbolic links. */
struct fetched_files {
    LIST_OF(uint64_t);
};

void fetched_add(struct arena *arena, struct fetched_files *fetched, const char *path,
                 const char *digest);
void fetched_save(struct arena *arena, struct fetched_files fetched);

/* A file that was downloaded as a credential counts as a credential until the user edits it. */
void fetched_add_credential(struct arena *arena, struct fetched_files *fetched, const char *path,
                            const struct file_entry *file);

struct fetched_files fetched_load(struct arena *arena);
bool fetched_has_credential(struct fetched_files fetched, const char *root,
                            const struct file_entry *file);

/* Gives MARK_FETCHED to each of the FILES that still has the contents that `berth get` wrote. */
void fetched_mark(struct arena *arena, struct fetched_files fetched, const char *root,
                  struct manifest files);

#endif
