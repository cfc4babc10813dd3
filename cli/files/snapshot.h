/* The archive of a job's folder, from the disk to the server. */
#ifndef CLI_FILES_SNAPSHOT_H
#define CLI_FILES_SNAPSHOT_H

#include "files/scan.h"
#include "session.h"

struct snapshot {
    const char *digest; /* NULL for an empty folder */
    int fd;             /* of a temporary file */
};

int snapshot_pack(struct arena *arena, const struct scan *scan, struct snapshot *snapshot,
                  struct error *err);

/* Goes on from where an earlier upload of the same snapshot stopped. */
int snapshot_upload(struct session *session, const struct snapshot *snapshot, struct error *err);

#endif
