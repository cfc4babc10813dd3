/* Moves pieces and archives to and from the server, with a few megabytes in memory. After a broken
 * connection, a transfer resumes where it stopped, within the same call or in a later one.
 *
 * Every path in this file ends in '?' or '&', so that more of a query can be added. */
#ifndef BERTH_NET_TRANSFER_H
#define BERTH_NET_TRANSFER_H

#include "berth/files/content.h"
#include "berth/net/client.h"

/* An upload sends the pieces in `first`, and then those that the server says it lacks, until the
 * server lacks none. Whenever the server names more pieces, `announce` (unless it is NULL) is
 * called with the byte counter's context and the new total of bytes. */
struct piece_upload {
    struct client *client;
    const char *path;
    struct piece_index *index;
    struct texts first;
    struct byte_counter byte_counter;
    void (*announce)(void *context, int64_t total);
};

int pieces_upload(struct piece_upload *upload, struct error *err);

/* Downloads the pieces with these DIGESTS, or only the first LIMIT_PIECES_ASKED of them. GOT
 * receives the pieces that arrived, verified and in the order of DIGESTS. The server waits up to
 * WAIT_S for the first piece. */
int pieces_download(struct arena *arena, struct client *client, const char *path,
                    struct texts digests, int64_t wait_s, struct plain_pieces *got,
                    struct error *err);

/* The transfer of a tar archive, from or to the file `fd`. */
struct transfer {
    struct client *client;
    const char *path;
    int fd;
};

int transfer_upload(const struct transfer *transfer, struct error *err);

/* Appends to the file, which must be open for appending. If the complete file does not have the
 * DIGEST, it is emptied and downloaded again; a second mismatch is ERROR_INTERNAL. Any failed
 * request is ERROR_UNAVAILABLE, except that ERROR_FORBIDDEN is passed on. */
int transfer_download(const struct transfer *transfer, const char *digest, struct error *err);

#endif
