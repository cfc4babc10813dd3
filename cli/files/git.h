/* What git says of a job's folder: its commit, and what is tracked and ignored. */
#ifndef CLI_FILES_GIT_H
#define CLI_FILES_GIT_H

#include "berth/files/manifest.h"
#include "berth/model/spec.h"

/* The top of the git work tree that FOLDER is in, or NULL. This only looks for .git, so most jobs
 * outside a repository never start git. */
const char *git_top(struct arena *arena, const char *folder);

/* Sets of absolute paths. */
struct git_paths {
    json_t *ignored; /* by .gitignore, .git/info/exclude or the user's global rules */
    json_t *tracked; /* the tracked files, and the folders that contain them */
};

/* Adds the ignored and the tracked paths of the work tree at TOP, and returns 1. Returns 0, and
 * adds nothing, if git is not installed or finds no repository. */
int git_add_paths(struct arena *arena, const char *top, struct git_paths *paths, struct error *err);

/* Adds to FILES a .git folder in which REVISION is checked out. That repository has the commit, its
 * trees and an index, but no history, no contents of files, and none of the user's
 * configuration. */
int git_add_repository(struct arena *arena, const char *top, struct revision revision,
                       struct manifest *files, struct error *err);

/* The current folder's revision. Its commit is NULL outside a repository, or if git cannot tell. */
struct revision git_revision(struct arena *arena);

/* Parses the output of `git status --porcelain=v2 --branch`. The commit is NULL if the output names
 * none, and is not checked to be a hash. */
struct revision git_read_status(struct arena *arena, const char *status);

#endif
