/* Reads a folder: lists its files, computes their digests and cuts them into pieces. No link is
 * ever followed. */
#ifndef BERTH_FILES_CONTENT_H
#define BERTH_FILES_CONTENT_H

#include <sys/stat.h>

#include "berth/files/tree.h"

/* Counts the bytes that are done, and reports the total to a callback. */
struct byte_counter {
    void (*on_progress)(void *context, int64_t done); /* or NULL */
    void *context;
    int64_t done;
};

void byte_counter_add(struct byte_counter *byte_counter, int64_t bytes);

/* The entry for a file, folder or link, from its lstat(). The caller sets a link's target. */
struct file_entry file_entry_of(const char *path, const struct stat *status);

/* Lists everything in the folder ROOT but sockets, pipes and devices, without reading any file. A
 * folder that may not be read is listed with the mode 0. The folders in SKIPPED are listed but not
 * entered. */
int folder_scan(struct arena *arena, const char *root, struct texts skipped,
                struct manifest *manifest, struct error *err);

/* Whether a file is known to be as it was in an earlier manifest of the same folder. */
bool file_is_as_before(const struct file_entry *file, const struct file_entry *before);

/* Reads one file and gives its present digest, which may differ from the entry's. */
int file_digest(struct arena *arena, const char *root, const struct file_entry *file,
                const char **digest, struct error *err);

/* Fills in the digest and the pieces of every file. A file that is unchanged since the manifest
 * EARLIER is not read. A file that has shrunk is ERROR_CONFLICT. */
int manifest_fill(struct arena *arena, const char *root, struct manifest files,
                  struct manifest earlier, struct byte_counter *byte_counter, struct error *err);

/* A part: the bytes of one file that lie in one piece. */
struct file_part {
    struct bytes data;
    int fd; /* if above 0, an open file with the same bytes at `offset`, for a reflink */
    int64_t offset;
};

/* Reads a part from the folder ROOT, which a filled manifest describes. ERROR_CONFLICT if the bytes
 * no longer match their digest. */
int file_part_read(struct arena *arena, const char *root, const struct file_entry *file,
                   int64_t index, struct file_part *part, struct error *err);

/* Cuts a part out of the bytes of its piece. */
int file_part_cut(const struct file_entry *file, int64_t index, struct bytes piece,
                  struct file_part *part, struct error *err);

struct indexed_piece {
    const char *digest;
    int64_t size;
    const char *data; /* set for a piece of the tree itself; else NULL, and `file` has the bytes */
    const struct file_entry *file;
    int64_t index;
};

/* An index of all the pieces of a filled manifest and of its tree. A piece is read from the folder
 * `root` only when it is asked for. */
struct piece_index {
    const char *root;
    struct manifest files;
    struct tree tree;
    struct {
        LIST_OF(struct indexed_piece);
    } pieces; /* sorted by digest */
};

struct piece_index *piece_index_of(struct arena *arena, const char *root, struct manifest files);

/* NULL if the index has no such piece. */
const struct indexed_piece *piece_index_find(const struct piece_index *index, const char *digest);

/* The bytes of that piece before compression; 0 if the index has no such piece. */
int64_t piece_index_size(const struct piece_index *index, const char *digest);

/* A piece_reader whose context is a struct piece_index. A file that has changed is
 * ERROR_CONFLICT. */
piece_reader piece_index_read;

/* The pieces with these DIGESTS, as the body of a request. */
int piece_index_pack(struct arena *arena, struct piece_index *index, struct texts digests,
                     struct bytes *body, struct error *err);

/* The digests of the pieces to upload before asking the server what it lacks: the tree's root, and
 * the pieces that the EARLIER index does not have. If those are many or large, the pieces of files
 * are left out, and then those of the tree too. EARLIER may be NULL. */
struct texts piece_index_added(struct arena *arena, const struct piece_index *index,
                               const struct piece_index *earlier);

#endif
