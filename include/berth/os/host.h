/* Where this process runs. */
#ifndef BERTH_OS_HOST_H
#define BERTH_OS_HOST_H

#include "berth/base/text.h"

/* The name that `uname -n` prints. */
const char *this_host(struct arena *arena);

/* Whether this process is part of a scheduler's job, or of one of Berth's jobs. */
bool is_within_job(void);

#endif
