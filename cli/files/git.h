/* Which commit a job's folder is at. */
#ifndef CLI_FILES_GIT_H
#define CLI_FILES_GIT_H

#include "berth/model/spec.h"

/* Of the current folder. It has no commit outside a repository, or where git cannot say. */
struct revision git_revision(struct arena *arena);

/* From `git status --porcelain=v2 --branch`. The commit is NULL if it names none, and unchecked. */
struct revision git_read_status(struct arena *arena, const char *status);

#endif
