/* Moves an archive between a file and the server, a chunk at a time. After a break it goes on from
 * where it was, within this call or in a later one. */
#ifndef BERTH_NET_TRANSFER_H
#define BERTH_NET_TRANSFER_H

#include "berth/net/client.h"
#include "berth/os/archive.h"

struct transfer {
    struct client *client;
    const char *path; /* ends in '?' or '&' */
    int fd;
    archive_progress_fn *progress; /* or NULL */
    void *context;
};

int transfer_upload(const struct transfer *transfer, struct error *err);

/* Adds to the file, which must be open for appending. If the whole does not have the DIGEST, it is
 * emptied and fetched again, and a second time that is ERROR_INTERNAL. Every failure to get an
 * answer, but ERROR_FORBIDDEN, is ERROR_UNAVAILABLE. */
int transfer_download(const struct transfer *transfer, const char *digest, struct error *err);

bool file_has_digest(int fd, const char *digest);

#endif
