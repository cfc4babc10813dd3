#include "store/blobs.h"

#include "berth/base/crypto.h"
#include "berth/base/limits.h"

#define RECORD struct blob
static const struct schema blob_schema = SCHEMA(FIELD(size), FIELD(sealed));
#undef RECORD

const char *blob_of_log(struct arena *arena, const char *token, int64_t seat)
{
    return seat ? text_format(arena, "log/%s.%s", token, format_integer(arena, seat))
                : text_format(arena, "log/%s", token);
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
    struct query append = QUERY(
        "WITH added AS (INSERT INTO chunks VALUES ($1, $2, $3))"
        " UPDATE blobs SET size = size + length($3::bytea) WHERE key = $1 RETURNING size, sealed",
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

int store_blob_read(struct tx *tx, const char *key, int64_t offset, struct bytes *data,
                    struct error *err)
{
    struct query query = QUERY(
        "SELECT string_agg(substr(data, least(greatest($2 - start, 0), length(data))::int + 1), ''"
        " ORDER BY start) FROM chunks WHERE blob = $1 AND start < $3"
        " AND start >= (SELECT max(start) FROM chunks WHERE blob = $1 AND start <= $2)",
        TEXT(key), INT(offset), INT(offset + LIMIT_CHUNK));

    return db_bytes(tx, query, data, err);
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
