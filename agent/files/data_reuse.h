/* Finds the files and parts of a data set that need no download, because they are on this disk: in
 * the copy that is being made, or in the copy of another version. Nothing here fails; what cannot
 * be read is not found. */
#ifndef AGENT_FILES_DATA_REUSE_H
#define AGENT_FILES_DATA_REUSE_H

#include "berth/files/content.h"

/* The files that a copy should have. */
struct copy {
    struct arena *arena; /* lasts as long as this struct */
    const char *root;
    struct manifest files;
    int64_t sealed_ns;                /* 0 without a seal */
    const struct piece_index *pieces; /* made when it is first needed */
};

/* The copy in FOLDER (data_copies.h). It has no files if its manifest cannot be read. */
struct copy copy_load(struct arena *arena, const char *folder);

/* What is at PATH, as an entry; FILE_LOST if nothing is. */
struct file_entry copy_entry_at(struct arena *arena, const char *path);

/* Whether what is THERE has the kind, size and target that FILE should have. */
bool copy_entry_fits(const struct file_entry *there, const struct file_entry *file);

/* Whether what is THERE is read-only and no newer than the copy's seal, and so need not be read. */
bool copy_entry_is_trusted(const struct copy *copy, const struct file_entry *there);

/* Reads a part of FILE under ROOT. Gives no bytes unless the part is there, and is right. */
struct bytes copy_read_part(struct arena *arena, const char *root, const struct file_entry *file,
                            int64_t index);

/* Makes PATH a hard link to the file of BASE that has FILE's path and contents. False if BASE has
 * no such file intact, or if the file system has no hard links. */
bool copy_link_unchanged(struct arena *arena, const struct copy *base,
                         const struct file_entry *file, const char *path);

/* Reads a part of FILE from BASE: from the file with the same path and contents, or if FILE is
 * large, from any file that has that piece. Gives no bytes if BASE lacks the part. */
struct bytes copy_find_part(struct arena *arena, struct copy *base, const struct file_entry *file,
                            int64_t index);

#endif
