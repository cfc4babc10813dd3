/* Moves pieces and archives to and from the server, a few megabytes at a time. After a break a
 * transfer goes on from where it was, within this call or in a later one. */
#ifndef BERTH_NET_TRANSFER_H
#define BERTH_NET_TRANSFER_H

#include "berth/files/content.h"
#include "berth/net/client.h"

/* Sends the pieces FIRST, and then whichever the server says that it lacks, until it lacks none.
 * PATH ends in '?' or '&', here and below. ANNOUNCE, unless it is NULL, is told the meter's context
 * and how many bytes that comes to, whenever the server names more. */
struct piece_upload {
    struct client *client;
    const char *path;
    struct piece_index *index;
    struct texts first;
    struct meter meter;
    void (*announce)(void *context, int64_t total);
};

int pieces_upload(struct piece_upload *upload, struct error *err);

/* Asks for the first of the DIGESTS, and gives those that came, checked and in that order.
 * With WAIT_S it waits that long for the very first. */
int pieces_download(struct arena *arena, struct client *client, const char *path,
                    struct texts digests, int64_t wait_s, struct plain_pieces *got,
                    struct error *err);

/* A tar archive. */
struct transfer {
    struct client *client;
    const char *path;
    int fd;
};

int transfer_upload(const struct transfer *transfer, struct error *err);

/* Adds to the file, which must be open for appending. If the whole does not have the DIGEST, it is
 * emptied and fetched again, and a second time that is ERROR_INTERNAL. Every failure to get an
 * answer, but ERROR_FORBIDDEN, is ERROR_UNAVAILABLE. */
int transfer_download(const struct transfer *transfer, const char *digest, struct error *err);

#endif
