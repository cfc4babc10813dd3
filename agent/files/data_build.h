/* Makes the copy of one version of a data set (data_copies.h) whole, a small step at a time. The
 * same steps make a new copy, resume an interrupted copy, repair a purged copy and check a copy
 * before a job: each file is compared with the manifest, and the missing parts are reused or
 * downloaded. */
#ifndef AGENT_FILES_DATA_BUILD_H
#define AGENT_FILES_DATA_BUILD_H

#include "files/data_download.h"

struct data_progress {
    bool is_whole;
    bool has_changed;      /* the copy was not whole at first */
    bool is_stalled;       /* the last step waited for another cluster */
    int64_t missing_bytes; /* NONE until the files have been checked */
    int64_t entries;       /* how many files and links the whole copy has */
};

/* ARENA holds all the build's memory, and must last as long as the build. */
struct data_build *data_build_begin(struct arena *arena, const struct agent *agent,
                                    const struct data_version *version);

const struct data_progress *data_build_progress(const struct data_build *build);

/* Does the next step, which looks at one file, copies one part, or makes one request.
 *
 * The build can go on after ERROR_REFUSED, which is for pieces that this attempt cannot have, and
 * after ERROR_UNAVAILABLE. Any other error ends it: ERROR_INVALID and ERROR_TOO_LARGE are the
 * tree's fault, and the rest are the disk's. */
int data_build_step(struct data_build *build, struct data_access access, struct error *err);

#endif
