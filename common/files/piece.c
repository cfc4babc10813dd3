#include "berth/files/piece.h"

#include <stdlib.h>
#include <zstd.h>

#include "berth/base/crypto.h"

#define LEVEL 1       /* zstd's level 1 compresses faster than a network sends */
#define SIZE_DIGITS 8 /* hexadecimal; in a body, a piece's digest and size precede the piece */
#define HEAD_SIZE (DIGEST_LENGTH + SIZE_DIGITS)

struct piece piece_pack(struct arena *arena, const char *digest, struct bytes data)
{
    size_t room = ZSTD_compressBound(data.size);
    char *packed = arena_alloc(arena, room);
    size_t size = ZSTD_compress(packed, room, data.data, data.size, LEVEL);

    if (ZSTD_isError(size))
        abort(); /* out of memory */
    return (struct piece){ digest, { packed, size } };
}

int piece_unpack(struct arena *arena, const struct piece *piece, struct bytes *data,
                 struct error *err)
{
    unsigned long long size = ZSTD_getFrameContentSize(piece->packed.data, piece->packed.size);

    if (size <= PIECE_SIZE && piece->packed.size <= ZSTD_compressBound(PIECE_SIZE)) {
        char *plain = arena_alloc(arena, size + 1);

        *data = (struct bytes){ plain, size };
        if (ZSTD_decompress(plain, size, piece->packed.data, piece->packed.size) == size
            && text_equal(digest_of(arena, *data), piece->digest))
            return 0;
    }
    return fail(err, ERROR_INVALID, "a piece of the files does not match its digest");
}

size_t piece_room(size_t size)
{
    return HEAD_SIZE + ZSTD_compressBound(size);
}

bool pieces_add(struct buf *body, const struct piece *piece)
{
    buf_printf(body, "%s%0*zx", piece->digest, SIZE_DIGITS, piece->packed.size);
    buf_add(body, piece->packed.data, piece->packed.size);
    return body->size < PIECE_SIZE;
}

int pieces_read(struct arena *arena, struct bytes body, struct pieces *pieces, struct error *err)
{
    *pieces = (struct pieces){ 0 };
    for (size_t at = 0; at < body.size;) {
        const char *head = arena_copy(arena, body.data + at, MIN(body.size - at, HEAD_SIZE));
        size_t size = is_hex(head, HEAD_SIZE) ? strtoul(head + DIGEST_LENGTH, NULL, 16) : 0;

        at += HEAD_SIZE;
        if (size == 0 || size > body.size - at || pieces->count == LIMIT_PAGE)
            return fail(err, ERROR_INVALID,
                        "the pieces are cut short or malformed, or more than %d", LIMIT_PAGE);
        LIST_ADD(arena, *pieces,
                 { arena_copy(arena, head, DIGEST_LENGTH), { body.data + at, size } });
        at += size;
    }
    return 0;
}
