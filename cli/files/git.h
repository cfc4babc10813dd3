/* What git says of a job's folder: its commit, and what is ignored. */
#ifndef CLI_FILES_GIT_H
#define CLI_FILES_GIT_H

#include "berth/model/spec.h"

/* The top of the work tree that a folder is in, or NULL. This saves most jobs outside a repository
 * the start of a program. */
const char *git_top(struct arena *arena, const char *folder);

/* Adds, as keys of IGNORED, the absolute paths that git ignores in the work tree at TOP, by any of
 * its files of rules. Where git is not installed it adds none. */
int git_add_ignored(struct arena *arena, const char *top, json_t *ignored, struct error *err);

/* Of the current folder. It has no commit outside a repository, or where git cannot say. */
struct revision git_revision(struct arena *arena);

/* From `git status --porcelain=v2 --branch`. The commit is NULL if it names none, and unchecked. */
struct revision git_read_status(struct arena *arena, const char *status);

#endif
