/* Notes in the user's state folder, which are safe to delete. */
#ifndef CLI_FILES_RECALL_H
#define CLI_FILES_RECALL_H

#include "files/scan.h"

/* The manifest that the folder had when it was last sent, so that an unchanged file is not read
 * again. It is empty if there is none. */
struct manifest snapshot_recall(struct arena *arena, const char *root);
void snapshot_remember(struct arena *arena, const char *root, struct manifest files);

/* What `berth get` has put into the user's folders: the PATH is real and absolute. */
struct fetched_files {
    LIST_OF(uint64_t);
};

void fetched_add(struct arena *arena, struct fetched_files *fetched, const char *path,
                 const char *digest);
void fetched_remember(struct arena *arena, struct fetched_files fetched);

/* One that came back as a credential stays one, for as long as it is not edited. */
void fetched_add_credential(struct arena *arena, struct fetched_files *fetched, const char *path,
                            const struct file_entry *file);

struct fetched_files fetched_recall(struct arena *arena);
bool fetched_has_credential(struct fetched_files fetched, const char *root,
                            const struct file_entry *file);

/* Marks the FILES that still have such content. */
void fetched_mark(struct arena *arena, struct fetched_files fetched, const char *root,
                  struct manifest files);

#endif
