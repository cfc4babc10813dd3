/* From a manifest to the files of a folder, with their modes and times. */
#ifndef BERTH_FILES_BUILD_H
#define BERTH_FILES_BUILD_H

#include "berth/files/content.h"

/* Where a job's files that lie outside the folder that it started in are put, when they are shown
 * from that folder. */
#define OUTSIDE_FOLDER "_repository"

struct builder {
    int (*read)(void *context, struct arena *arena, const struct file_entry *file, int64_t index,
                struct file_part *part, struct error *err);
    /* May be NULL. Returns 1 if it has put the file at PATH in its own way. */
    int (*make)(void *context, const struct file_entry *file, const char *path, struct error *err);
    void *context;
    const char *start; /* if set, paths are as path_from_start() gives them */
    bool read_only;
    bool goes_on; /* the folder may have files of an earlier try, whose good parts are kept */
    struct meter *meter; /* or NULL */
};

/* What follows START, a folder that may be NULL, in PATH; or NULL if it lies elsewhere. */
const char *path_below(const char *start, const char *path);

/* That, or else PATH in OUTSIDE_FOLDER. */
const char *path_from_start(struct arena *arena, const char *start, const char *path);

/* ROOT must have no links, and unless the builder goes on, none of these files. Links are made
 * last, so that nothing is written through one. */
int folder_build(const struct builder *builder, const char *root, struct manifest files,
                 struct error *err);
int file_build(const struct builder *builder, const struct file_entry *file, const char *path,
               struct error *err);

#endif
