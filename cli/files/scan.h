/* Chooses what goes into the snapshot of a folder. */
#ifndef CLI_FILES_SCAN_H
#define CLI_FILES_SCAN_H

#include "berth/files/manifest.h"

struct scan {
    const char *root;      /* absolute, with no links in it */
    const char *start;     /* the current folder, from there; NULL if it is the root */
    bool is_work_tree;     /* the root is the top of git's */
    struct manifest files; /* none has been read */
    int64_t bytes, count;  /* of the plain ones */

    /* From the current folder. */
    struct texts outside_links; /* left out, since they would lead nowhere on a cluster */
    struct texts left_out;      /* by a rule */
};

/* The current folder, less .git, Berth's own folders, and what is ignored. Only .berthignore keeps
 * back a file that git tracks. In a git work tree it adds the tracked files of all the rest, unless
 * ALONE. Refuses the home folder, and one past the limits. */
int scan_current_folder(struct arena *arena, bool alone, struct scan *scan, struct error *err);

/* The entries of the root that take most of these files' bytes or number, as lines for an error. */
const char *biggest_entries(struct arena *arena, const char *start, struct manifest files);

#endif
