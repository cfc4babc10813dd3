/* A manifest lists files: path, mode, time and content digest. Snapshots, results and what a job
 * takes from earlier jobs are all manifests.
 *
 * Content is kept and sent in pieces, which are named by their SHA-256. A large file is cut into
 * pieces, and neighbouring small files are joined into one, called a bundle.
 *
 * A sender names a tree (tree.h), and the server answers with the pieces that it lacks. So a
 * repeat is harmless, and a transfer can go on after a break. */
#ifndef BERTH_FILES_MANIFEST_H
#define BERTH_FILES_MANIFEST_H

#include <stdint.h>

#include "berth/base/buf.h"
#include "berth/base/limits.h"
#include "berth/base/text.h"

#define PIECE_SIZE (4 * MIB)
#define LARGEST_BUNDLED (64 * KIB)

enum file_kind {
    FILE_PLAIN,
    FILE_FOLDER,
    FILE_LINK,
    FILE_DELETED, /* in a job's outputs: the job deleted this path */
    FILE_LOST,    /* the job wrote it, but it has since been removed */
};

enum file_mark {
    MARK_NONE,
    MARK_FETCHED,   /* in a snapshot: `berth get` wrote it, so it is no change of the user's */
    MARK_INHERITED, /* in a job's folder: an earlier job wrote it */
    MARK_OWN,       /* in a job's folder: an earlier run of this same job wrote it */
};

struct file_entry {
    const char *path; /* inside the folder */
    enum file_kind kind;
    enum file_mark mark;
    int64_t mode, size;
    int64_t time_ns;    /* of its last change; 0 if that does not matter */
    const char *target; /* of a link */

    /* NULL until the file has been read. */
    const char *digest;
    const char *pieces; /* the digests of the file's pieces, concatenated */
    int64_t offset;     /* in its bundle */

    const char *base; /* in outputs: the digest that this path had in the job's snapshot, or NULL */
    /* Made from the ctime and the inode, so that any change to the file alters it; 0 if unknown. It
     * is never sent. */
    int64_t stamp;

    /* These are never stored. */
    struct bytes contents; /* of a generated file, which is on no disk */
    const char *origin;    /* the absolute path of a file that is read from outside the folder */
    const struct secret_mask *mask; /* if set, secrets are masked as the file is read */
    size_t source; /* in a merge of several manifests: which one the entry is from */
};

/* Sorted by path. */
struct manifest {
    LIST_OF(struct file_entry);
};

void manifest_sort(struct manifest *manifest);

/* NULL if the manifest has no such path. */
struct file_entry *manifest_find(struct manifest manifest, const char *path);

int64_t manifest_bytes(struct manifest manifest);

/* Whether the two would make the same tree. */
bool manifest_equal(struct manifest one, struct manifest other);

bool file_is_bundled(const struct file_entry *file);

/* How many pieces the file lies in, how many of its bytes lie in the piece at INDEX, and that
 * piece's digest. */
int64_t file_piece_count(const struct file_entry *file);
int64_t file_part_size(const struct file_entry *file, int64_t index);
const char *file_piece(struct arena *arena, const struct file_entry *file, int64_t index);

/* A hash of the path alone. It decides where a tree's parts and the bundles end, so that a change
 * to one file moves no boundary elsewhere. */
uint64_t path_hash(const char *path);

/* Appends the stored form of one entry to TEXT. */
void file_entry_write(struct buf *text, const struct file_entry *file, bool with_stamp);

/* Parses TEXT in place, and adds its entries to MANIFEST. The entries point into TEXT. */
int manifest_read(struct arena *arena, struct bytes text, struct manifest *manifest,
                  struct error *err);

/* Load and save a manifest as a local file, stamps included. */
int manifest_load(struct arena *arena, const char *path, struct manifest *manifest,
                  struct error *err);
int manifest_save(struct arena *arena, const char *path, struct manifest manifest,
                  struct error *err);

#endif
