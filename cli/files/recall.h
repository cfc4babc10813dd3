/* What a folder was last packed to, so that an unchanged one is not read again. */
#ifndef CLI_FILES_RECALL_H
#define CLI_FILES_RECALL_H

#include "berth/model/tasks.h"
#include "files/scan.h"

struct packing {
    const char *digest;         /* of its snapshot; NULL if that is empty */
    struct indices credentials; /* the places among its members of those that are left out of it */
};

/* False unless the folder is as it was then. */
bool packing_recall(struct arena *arena, const struct scan *scan, struct packing *packing);
void packing_remember(struct arena *arena, const struct scan *scan, const struct packing *packing);

#endif
