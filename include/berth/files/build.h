/* Writes the files of a manifest into a folder, with their modes and times. */
#ifndef BERTH_FILES_BUILD_H
#define BERTH_FILES_BUILD_H

#include "berth/files/content.h"

/* A job may start in a subfolder of its files. When paths are given relative to that subfolder, the
 * files outside it are put into a folder of this name. */
#define OUTSIDE_FOLDER "_repository"

struct builder {
    /* Reads the bytes of FILE that lie in the file's piece number INDEX. */
    int (*read)(void *context, struct arena *arena, const struct file_entry *file, int64_t index,
                struct file_part *part, struct error *err);
    /* May be NULL. A shortcut that is tried first: returns 1 if it has made the file at PATH
     * itself, and 0 to have the file written from its parts. */
    int (*make)(void *context, const struct file_entry *file, const char *path, struct error *err);
    void *context;
    const char *start; /* if set, paths are as path_from_start() gives them */
    bool read_only;
    bool resumes; /* continue an interrupted build: keep the parts that are already right */
    struct byte_counter *byte_counter; /* or NULL */
};

/* PATH relative to the folder START, or NULL if PATH lies elsewhere. A NULL START is the top. */
const char *path_below(const char *start, const char *path);

/* Whether PATH is FOLDER, or lies in it. */
bool path_is_within(const char *path, const char *folder);

/* As path_below(), but a PATH that lies elsewhere is put under OUTSIDE_FOLDER. */
const char *path_from_start(struct arena *arena, const char *start, const char *path);

/* ROOT must contain no links, and none of FILES unless the builder continues an interrupted build.
 * Links are made last, so that nothing is written through a link. */
int folder_build(const struct builder *builder, const char *root, struct manifest files,
                 struct error *err);
int file_build(const struct builder *builder, const struct file_entry *file, const char *path,
               struct error *err);

#endif
