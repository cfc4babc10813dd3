/* Brings a fetch's files from the server into a folder. */
#ifndef CLI_FILES_DELIVER_H
#define CLI_FILES_DELIVER_H

#include "berth/wire/views.h"
#include "client/session.h"

#define SPOOL_PREFIX ".berth-get-"

/* Paths are from the folder that they are brought into. */
struct delivery {
    struct texts written;
    struct texts same;      /* were there already, with these very contents */
    struct texts conflicts; /* were there with others, and are left alone */
    struct texts set_aside; /* were written with a suffix */
};

struct destination {
    const char *folder; /* it stands for the one that the job started in */
    bool overwrite;
    json_t *passed; /* paths to pass over, which those of this fetch then join; or NULL */

    /* With those: if a file of the same GROUP was passed with other contents, this
     * one gets SUFFIX. */
    const char *group, *suffix;
};

/* A download that was cut off is kept in the folder under a hidden name, and goes on
 * the next time. */
int deliver(struct session *session, const struct fetch_view *fetch, const struct destination *to,
            struct delivery *delivery, struct error *err);

#endif
