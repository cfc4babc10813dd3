/* Brings a fetch's files from the server into a folder. */
#ifndef CLI_FILES_DELIVER_H
#define CLI_FILES_DELIVER_H

#include "berth/wire/views.h"
#include "client/session.h"

#define SPOOL_PREFIX ".berth-get-"

struct delivery {
    struct texts written;
    struct texts same;      /* were there already, with these very contents */
    struct texts conflicts; /* were there with others, and are left alone */
};

/* A download that was cut off is kept in FOLDER under a hidden name, and goes on the next time. */
int deliver(struct session *session, const struct fetch_view *fetch, const char *folder,
            bool overwrite, struct delivery *delivery, struct error *err);

#endif
