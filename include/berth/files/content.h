/* From the files of a folder to their digests and pieces. No link is ever followed. */
#ifndef BERTH_FILES_CONTENT_H
#define BERTH_FILES_CONTENT_H

#include <sys/stat.h>

#include "berth/files/tree.h"

/* Is told how many bytes are done. */
struct meter {
    void (*on_progress)(void *context, int64_t done); /* or NULL */
    void *context;
    int64_t done;
};

void meter_add(struct meter *meter, int64_t bytes);

/* A file, folder or link, as lstat() shows it; a link still needs its target. */
struct file_entry file_entry_of(const char *path, const struct stat *status);

/* Everything in the folder ROOT but sockets, pipes and devices, without reading any file. A folder
 * that may not be read is listed with the mode 0, and those in FENCED are not entered. */
int folder_scan(struct arena *arena, const char *root, struct texts skipped,
                struct manifest *manifest, struct error *err);

/* Whether a file is known to be as it was in an earlier manifest of the same folder. */
bool file_is_as_before(const struct file_entry *file, const struct file_entry *before);

/* The digest that one file has now, which need not be the entry's. */
int file_digest(struct arena *arena, const char *root, const struct file_entry *file,
                const char **digest, struct error *err);

/* Gives every file its digest and pieces. Those that are as in EARLIER are not read. A file that
 * has shrunk is ERROR_CONFLICT. */
int manifest_fill(struct arena *arena, const char *root, struct manifest files,
                  struct manifest earlier, struct meter *meter, struct error *err);

/* The bytes of a file that one piece holds. */
struct file_part {
    struct bytes data;
    int fd; /* if above 0, a file that has them at OFFSET, for a reflink */
    int64_t offset;
};

/* Reads them from the folder that a filled manifest describes. ERROR_CONFLICT if they differ. */
int file_part_read(struct arena *arena, const char *root, const struct file_entry *file,
                   int64_t index, struct file_part *part, struct error *err);

/* Takes them from the bytes of their piece. */
int file_part_cut(const struct file_entry *file, int64_t index, struct bytes piece,
                  struct file_part *part, struct error *err);

struct indexed_piece {
    const char *digest;
    int64_t size;
    const char *data; /* of one of the tree's own; or else: */
    const struct file_entry *file;
    int64_t index;
};

/* All the pieces of a filled manifest and of its tree. They are read from ROOT when asked for. */
struct piece_index {
    const char *root;
    struct manifest files;
    struct tree tree;
    struct {
        LIST_OF(struct indexed_piece);
    } pieces; /* sorted by digest */
};

struct piece_index *piece_index_of(struct arena *arena, const char *root, struct manifest files);

/* NULL if it has no such piece. */
const struct indexed_piece *piece_index_find(const struct piece_index *index, const char *digest);

/* Its context is the index. A file that has changed is ERROR_CONFLICT. */
piece_reader piece_index_read;

/* What to send before asking what the server lacks: the pieces that an EARLIER index, which may be
 * NULL, does not have; but only the root if those are many. */
struct texts piece_index_added(struct arena *arena, const struct piece_index *index,
                               const struct piece_index *earlier);

#endif
