/* A manifest lists files: path, mode, time and content digest. Snapshots, results and what a job
 * takes from earlier jobs are all manifests.
 *
 * Content is kept and sent in pieces, which are named by their SHA-256. A large file is cut into
 * pieces, and neighbouring small files are joined into one, called a bundle. */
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
    FILE_DELETED, /* by the job whose outputs these are */
    FILE_LOST,    /* the job wrote it, but it has since been removed */
};

enum file_mark {
    MARK_NONE,
    MARK_FETCHED,   /* in a snapshot: `berth get` wrote it, so it is no change of the user's */
    MARK_INHERITED, /* in a job's folder: an earlier job wrote it, */
    MARK_OWN,       /* or an earlier run of this job */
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
    const char *pieces; /* their digests, run together */
    int64_t offset;     /* in its bundle */

    const char *base; /* in outputs: the digest that this path had in the job's snapshot, or NULL */
    int64_t stamp;    /* differs after any change on this machine; 0 if not known. Never sent */

    /* These are never stored. */
    struct bytes contents;          /* of a file that is made up, and is on no disk */
    const struct secret_mask *mask; /* to read it through */
    size_t source;                  /* for whoever builds a folder from several manifests */
};

/* Sorted by path. */
struct manifest {
    LIST_OF(struct file_entry);
};

void manifest_sort(struct manifest *manifest);

/* NULL if it has no such path. */
struct file_entry *manifest_find(struct manifest manifest, const char *path);

int64_t manifest_bytes(struct manifest manifest);

bool file_is_bundled(const struct file_entry *file);

/* How many pieces hold some of the file, and how many of its bytes each does. */
int64_t file_piece_count(const struct file_entry *file);
int64_t file_part_size(const struct file_entry *file, int64_t index);
const char *file_piece(struct arena *arena, const struct file_entry *file, int64_t index);

/* A number that depends on the path alone. Manifests and bundles are cut by it, so that a change
 * moves no cut but its own. */
uint64_t path_hash(const char *path);

/* The stored form of one entry. */
void file_entry_write(struct buf *text, const struct file_entry *file, bool with_stamp);

/* Adds the entries of TEXT, which it changes and which they point into. */
int manifest_read(struct arena *arena, struct bytes text, struct manifest *manifest,
                  struct error *err);

/* A manifest with its stamps, as a file of this machine. */
int manifest_load(struct arena *arena, const char *path, struct manifest *manifest,
                  struct error *err);
int manifest_save(struct arena *arena, const char *path, struct manifest manifest,
                  struct error *err);

#endif
