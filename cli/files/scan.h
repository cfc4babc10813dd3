/* Chooses what goes into the snapshot of a folder. */
#ifndef CLI_FILES_SCAN_H
#define CLI_FILES_SCAN_H

#include "berth/os/archive.h"

struct scan {
    const char *root; /* absolute, with no links in it */
    struct members members;
    int64_t bytes, files;
    struct texts outside_links; /* left out, since they would lead nowhere on a cluster */

    /* Differs once any member has changed. NULL if one is so new that its times might not show a
     * further change. */
    const char *stamp;
};

/* The current folder, less .git, Berth's own folders, what git ignores, and what the ignore files
 * name: those in it, and those above it in its git repository. Refuses the home folder, and one
 * past the limits. */
int scan_current_folder(struct arena *arena, struct scan *scan, struct error *err);

#endif
