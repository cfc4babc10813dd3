/* Pieces as they are sent and stored: compressed with zstd, and several to a request. */
#ifndef BERTH_FILES_PIECE_H
#define BERTH_FILES_PIECE_H

#include "berth/files/manifest.h"

struct piece {
    const char *digest; /* of its bytes before compression */
    struct bytes packed;
};

struct pieces {
    LIST_OF(struct piece);
};

struct plain_piece {
    const char *digest;
    struct bytes data;
};

struct plain_pieces {
    LIST_OF(struct plain_piece);
};

/* Gives the uncompressed bytes of the piece with that DIGEST. A missing piece is
 * ERROR_NOT_FOUND. */
typedef int piece_reader(void *context, struct arena *arena, const char *digest, struct bytes *data,
                         struct error *err);

struct piece piece_pack(struct arena *arena, const char *digest, struct bytes data);

/* ERROR_INVALID unless the bytes have the piece's digest. */
int piece_unpack(struct arena *arena, const struct piece *piece, struct bytes *data,
                 struct error *err);

/* The most bytes that a piece of SIZE takes in a body. */
size_t piece_room(size_t size);

/* Adds a piece to the body of a request or reply. Returns whether another piece is sure to fit. */
bool pieces_add(struct buf *body, const struct piece *piece);
int pieces_read(struct arena *arena, struct bytes body, struct pieces *pieces, struct error *err);

#endif
