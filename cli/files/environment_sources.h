/* Finds what an environment is made from: its file, and the local files and projects that this file
 * names. */
#ifndef CLI_FILES_ENVIRONMENT_SOURCES_H
#define CLI_FILES_ENVIRONMENT_SOURCES_H

#include "berth/base/text.h"

/* The paths are absolute, and only their last part may be a link. */
struct environment_sources {
    struct texts files; /* the environment's own file is the first */

    /* The folders of local Python projects that it installs, as by `-e .`. The files that state a
     * project's dependencies are among `files`. */
    struct texts projects;
};

/* PATH is what --env was given. An absolute path in the file is taken as a path on the cluster, and
 * is not followed. An absolute path that leads into the folder ROOT is refused. */
int environment_sources_find(struct arena *arena, const char *path, const char *root,
                             struct environment_sources *sources, struct error *err);

#endif
