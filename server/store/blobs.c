#include "store/blobs.h"

#include <zstd.h>

#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "store/objects.h"

#define RECORD struct blob
static const struct schema blob_schema = SCHEMA(FIELD(size), FIELD(sealed));
#undef RECORD

struct chunk {
    int64_t start;
    const char *object; /* NULL while the bytes are in DATA */
    struct bytes data;
};

#define RECORD struct chunk
static const struct schema chunk_schema = SCHEMA(FIELD(start), FIELD(object), FIELD(data));
#undef RECORD

const char *blob_of_log(struct arena *arena, const char *attempt_id, int64_t seat)
{
    return seat ? text_format(arena, "log/%s.%s", attempt_id, format_integer(arena, seat))
                : text_format(arena, "log/%s", attempt_id);
}

const char *blob_of_archive(struct arena *arena, const char *digest)
{
    return digest ? text_format(arena, "archive/%s", digest) : NULL;
}

int store_blob_append(struct tx *tx, const char *key, int64_t user_id, int64_t offset,
                      struct bytes data, struct blob *blob, struct error *err)
{
    struct query lock =
        QUERY("INSERT INTO blobs (key, user_id, lasting) VALUES ($1, $2, $1 LIKE 'log/%')"
              " ON CONFLICT (key) DO UPDATE SET used_at = now() RETURNING size, sealed",
              TEXT(key), ID(user_id));
    struct query append = QUERY("WITH added AS (INSERT INTO chunks VALUES ($1, $2, $3))"
                                " UPDATE blobs SET size = size + length($3::bytea), moved = false"
                                " WHERE key = $1 RETURNING size, sealed",
                                TEXT(key), INT(offset), BYTES(data));

    if (db_row(tx, lock, &blob_schema, blob, err) < 0)
        return -1;
    if (blob->sealed || blob->size != offset || data.size == 0)
        return 0;
    return db_row(tx, append, &blob_schema, blob, err);
}

int store_blobs_size(struct tx *tx, int64_t user_id, int64_t *bytes, struct error *err)
{
    return db_int(tx, QUERY("SELECT bytes FROM stored WHERE user_id = $1", INT(user_id)), bytes,
                  err);
}

static int add_moved(struct tx *tx, const char *object, struct buf *whole, struct error *err)
{
    struct bytes packed;

    if (store_object_read(tx, object, &packed, err) < 0)
        return -1;
    size_t room = MIN(ZSTD_getFrameContentSize(packed.data, packed.size), LIMIT_BODY);
    char *plain = arena_alloc(tx->arena, room + 1);
    size_t size = ZSTD_decompress(plain, room, packed.data, packed.size);

    if (ZSTD_isError(size) || size == 0)
        return fail(err, ERROR_INTERNAL,
                    "the object %s in the server's store is damaged; an earlier backup may have it",
                    object);
    buf_add(whole, plain, size);
    return 0;
}

/* The chunks of the blob $1 that have any of the bytes from $2 up to $3. */
#define CHUNKS_IN_RANGE                                                                            \
    " FROM chunks WHERE blob = $1 AND start < $3"                                                  \
    " AND start >= (SELECT max(start) FROM chunks WHERE blob = $1 AND start <= $2)"

/* Reads a range of which some chunks have moved to the object store. One statement lists all the
 * chunks, so that a move at the same time cannot hide any. */
static int read_moved(struct tx *tx, const char *key, int64_t offset, struct bytes *data,
                      struct error *err)
{
    struct query query =
        QUERY("SELECT start, object, coalesce(data, '') AS data" CHUNKS_IN_RANGE " ORDER BY start",
              TEXT(key), INT(offset), INT(offset + LIMIT_CHUNK));
    struct buf whole = { .arena = tx->arena };
    struct {
        LIST_OF(struct chunk);
    } chunks;

    if (db_rows(tx, query, &chunk_schema, &chunks, err) < 0)
        return -1;
    FOR_EACH (chunk, chunks) {
        if (!chunk->object)
            buf_add(&whole, chunk->data.data, chunk->data.size);
        else if (add_moved(tx, chunk->object, &whole, err) < 0)
            return -1;
    }
    size_t skip = chunks.count > 0 ? MIN((size_t)(offset - chunks.items[0].start), whole.size) : 0;

    *data = (struct bytes){ buf_text(&whole) + skip, whole.size - skip };
    return 0;
}

int store_blob_read(struct tx *tx, const char *key, int64_t offset, struct bytes *data,
                    struct error *err)
{
    struct query query = QUERY(
        "SELECT string_agg(substr(data, least(greatest($2 - start, 0), length(data))::int + 1), ''"
        " ORDER BY start)" CHUNKS_IN_RANGE " HAVING count(object) = 0",
        TEXT(key), INT(offset), INT(offset + LIMIT_CHUNK));
    int found = db_bytes(tx, query, data, err);

    return found != 0 ? found : read_moved(tx, key, offset, data, err);
}

/* Reads through an arena of its own, so that a large blob takes little memory. */
static int digest_blob(struct tx *tx, const char *key, struct digest *digest, struct error *err)
{
    struct arena scratch = { 0 };
    struct tx reader = tx_in_arena(tx, &scratch);
    struct bytes data = { NULL, 1 };
    int result = 0;

    for (int64_t offset = 0; result >= 0 && data.size > 0; offset += (int64_t)data.size) {
        result = store_blob_read(&reader, key, offset, &data, err);
        digest_add(digest, data);
        arena_free(&scratch);
    }
    return result;
}

int store_blob_seal(struct tx *tx, const char *key, const char *digest, struct error *err)
{
    struct digest *found = digest_begin(tx->arena);

    if (digest_blob(tx, key, found, err) < 0)
        return -1;
    if (text_equal(digest_end(tx->arena, found), digest))
        return db_exec(tx, QUERY("UPDATE blobs SET sealed = true WHERE key = $1", TEXT(key)), err);
    return db_exec(tx, QUERY("DELETE FROM blobs WHERE key = $1", TEXT(key)), err) < 0 ? -1 : 0;
}

int store_blob_use(struct tx *tx, const char *key, bool lasting, struct error *err)
{
    struct query use =
        QUERY("UPDATE blobs SET used_at = now(), lasting = lasting OR $2 WHERE key = $1 AND sealed",
              TEXT(key), BOOL(lasting));

    return db_exec(tx, use, err);
}

int store_blob_is_foreign(struct tx *tx, const char *key, int64_t user_id, struct error *err)
{
    struct query query =
        QUERY("SELECT FROM blobs b WHERE key = $1 AND sealed AND user_id IS DISTINCT FROM $2"
              " AND NOT EXISTS (SELECT FROM shareable_archives WHERE key = $1)"
              " AND NOT EXISTS (SELECT FROM jobs WHERE snapshot = $1 AND user_id = $2)",
              TEXT(key), INT(user_id));

    return db_exec(tx, query, err);
}
