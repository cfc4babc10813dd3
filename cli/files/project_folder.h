/* Finds the berth.yaml that makes a folder part of a project. */
#ifndef CLI_FILES_PROJECT_FOLDER_H
#define CLI_FILES_PROJECT_FOLDER_H

#include "berth/base/text.h"

#define PROJECT_FILE "berth.yaml"
#define PROJECT_FILES TEXTS(PROJECT_FILE, "berth.yml")

struct project_folder {
    const char *path;      /* without links; NULL outside a project */
    const char *file;      /* the name of the project's file in that folder */
    const char *refusal;   /* if set, why that file may not be used; `path` is then NULL */
    struct texts warnings; /* about a berth.yaml in a folder that cannot be a project */
};

/* Looks in HERE, a path without links, and in the folders above it, up to the top of a git work
 * tree or the home folder. A file that another account could have planted is refused. */
struct project_folder project_folder_of(struct arena *arena, const char *here);

/* Whether FOLDER, a path without links, is the home folder or "/". No job gets a copy of those. */
bool is_home_or_root(struct arena *arena, const char *folder);

#endif
