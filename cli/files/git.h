/* What git says of a job's folder: its commit, and what is tracked and ignored. */
#ifndef CLI_FILES_GIT_H
#define CLI_FILES_GIT_H

#include "berth/files/manifest.h"
#include "berth/model/spec.h"

/* The top of the work tree that a folder is in, or NULL. This saves most jobs outside a repository
 * the start of a program. */
const char *git_top(struct arena *arena, const char *folder);

/* Sets of absolute paths. */
struct git_paths {
    json_t *ignored; /* by any of git's files of rules */
    json_t *tracked; /* and the folders that those are in */
};

/* Adds those of the work tree at TOP. Returns 0, and adds none, where git is not installed or finds
 * no repository. */
int git_add_paths(struct arena *arena, const char *top, struct git_paths *paths, struct error *err);

/* Adds a .git in which REVISION is checked out. It has that commit, its trees and an index, but no
 * history, no contents of files, and nothing of the repository's configuration. */
int git_add_repository(struct arena *arena, const char *top, struct revision revision,
                       struct manifest *files, struct error *err);

/* Of the current folder. It has no commit outside a repository, or where git cannot say. */
struct revision git_revision(struct arena *arena);

/* From `git status --porcelain=v2 --branch`. The commit is NULL if it names none, and unchecked. */
struct revision git_read_status(struct arena *arena, const char *status);

#endif
