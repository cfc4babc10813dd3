/* Downloads the files of a fetch (see results.h) into one of the user's folders. */
#ifndef CLI_FILES_DELIVER_H
#define CLI_FILES_DELIVER_H

#include "berth/wire/views.h"
#include "client/session.h"

#define SPOOL_PREFIX ".berth-get-"

/* What happened to each file. Paths are relative to the destination folder. */
struct delivery {
    struct texts written;
    struct texts same;      /* were there already, with the same contents */
    struct texts conflicts; /* were there with other contents, and are left alone */
    struct texts set_aside; /* were written with a suffix added to their names */
};

struct destination {
    const char *folder; /* corresponds to the folder that the job started in */
    bool overwrite;

    /* The paths that earlier fetches had, which deliver() skips. deliver() adds this fetch's paths
     * to them. May be NULL. */
    json_t *seen;

    /* These need `seen`. If an earlier task of the same `group` had a path with other contents,
     * this task's file is written with `suffix` added to its name. */
    const char *group, *suffix;
};

/* Downloads the files of a FETCH that is done, and fills DELIVERY. An interrupted download is kept
 * in a hidden folder inside the destination, and resumes next time. */
int deliver(struct session *session, const struct fetch_view *fetch, const struct destination *to,
            struct delivery *delivery, struct error *err);

#endif
