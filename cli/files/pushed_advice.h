/* A folder that was pushed as a data set is still in the snapshots of the project that contains it,
 * since a job may read or change the folder by its path. These functions tell the user how to leave
 * the folder out. */
#ifndef CLI_FILES_PUSHED_ADVICE_H
#define CLI_FILES_PUSHED_ADVICE_H

#include "files/saved_state.h"

/* If most of SOURCE is among the scanned files, a sentence that says so and a line with the command
 * that leaves it out. Else NULL. */
const char *pushed_advice(struct arena *arena, const struct scan *scan,
                          const struct pushed_source *source);

/* The name of the data set that was pushed from PATH or from a folder above it, or NULL. PATH is
 * relative to the scan's root. */
const char *pushed_set_at(struct arena *arena, const struct scan *scan, const char *path);

#endif
