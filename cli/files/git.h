/* Which commit a job's folder is at. */
#ifndef CLI_FILES_GIT_H
#define CLI_FILES_GIT_H

#include "berth/spec.h"

/* Of the current folder. It has no commit outside a repository, or where git cannot say. */
struct revision git_revision(struct arena *arena);

#endif
