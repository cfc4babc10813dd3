/* The digest that a folder was last packed to, so that an unchanged one is not read again. */
#ifndef CLI_FILES_RECALL_H
#define CLI_FILES_RECALL_H

#include "files/scan.h"

/* NULL unless the folder is as it was then. */
const char *snapshot_recall(struct arena *arena, const struct scan *scan);

void snapshot_remember(struct arena *arena, const struct scan *scan, const char *digest);

#endif
