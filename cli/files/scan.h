/* Chooses the files of a snapshot, which is the copy of the user's folder that a job gets. */
#ifndef CLI_FILES_SCAN_H
#define CLI_FILES_SCAN_H

#include "berth/files/manifest.h"

struct scan {
    const char *root;      /* an absolute path without symbolic links */
    const char *start;     /* the current folder, relative to the root; NULL at the root */
    bool is_work_tree;     /* the root is the top of a git work tree */
    struct manifest files; /* listed, but not yet read for their digests */
    int64_t bytes, count;  /* of the regular files */

    /* These paths are relative to the current folder. */
    struct texts outside_links; /* symbolic links that would dangle on a cluster */
    struct texts left_out;      /* what an ignore rule excludes */
};

/* Lists the current folder, without .git, Berth's own folders and what is ignored. A file that git
 * tracks is left out only by .berthignore. In a git work tree, the tracked files outside the
 * current folder are listed too, and outside git the rest of the project, unless ALONE is set.
 * Refuses the home folder, and a folder that is over the limits. */
int scan_current_folder(struct arena *arena, bool alone, struct scan *scan, struct error *err);

/* As scan_current_folder(), but lists only what a job would get of the real PATH. */
int scan_one_path(struct arena *arena, const char *path, struct scan *scan, struct error *err);

/* For an error message: lines that name the top-level entries with the most bytes or files. */
const char *biggest_entries(struct arena *arena, const char *start, struct manifest files);

#endif
