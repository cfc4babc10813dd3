#include "store/blob_move.h"

#include <stdlib.h>
#include <zstd.h>

#include "berth/base/limits.h"
#include "store/objects.h"

#define MOVE_LOCK "422608794730" /* one server moves at a time */

/* Neighbouring chunks of a blob, which become one object. */
struct span {
    const char *key;
    int64_t start;
    const char *version; /* xmin of the first chunk, which changes if the blob is sent again */
    struct bytes data;
};

#define RECORD struct span
static const struct schema span_schema = SCHEMA(FIELD(key), FIELD(start), FIELD(version));
#undef RECORD

/* Finds a complete archive, or the log of an ended attempt, that has chunks in the database. A log
 * that grows after it was moved is found again. */
static int find_finished(struct tx *tx, const char **key, struct error *err)
{
    struct query next =
        QUERY("SELECT key FROM blobs WHERE lasting AND NOT moved AND (sealed OR NOT EXISTS"
              " (SELECT FROM attempts WHERE attempt_id = substr(key, 5, 16) AND stage <> 'ended'))"
              " ORDER BY key LIMIT 1");
    int is_ours = db_exec(tx, QUERY("SELECT WHERE pg_try_advisory_xact_lock(" MOVE_LOCK ")"), err);

    return is_ours <= 0 ? is_ours : db_text(tx, next, key, err);
}

static int read_span(struct tx *tx, const char *key, struct span *span, struct error *err)
{
    struct query first = QUERY("SELECT blob AS key, start, xmin AS version FROM chunks"
                               " WHERE blob = $1 AND object IS NULL ORDER BY start LIMIT 1",
                               TEXT(key));
    int found = db_row(tx, first, &span_schema, span, err);
    struct query bytes =
        QUERY("SELECT string_agg(data, '' ORDER BY start) FROM chunks WHERE blob = $1"
              " AND start >= $2 AND start < $3 AND (start = $2 OR start + length(data) <= $3)",
              TEXT(key), INT(span->start), INT(span->start + LIMIT_CHUNK));

    return found <= 0 ? found : db_bytes(tx, bytes, &span->data, err);
}

/* The result has a checksum, so that a damaged object is noticed when it is read. */
static struct bytes compress(struct arena *arena, struct bytes plain)
{
    size_t room = ZSTD_compressBound(plain.size);
    char *packed = arena_alloc(arena, room);
    ZSTD_CCtx *zstd = ZSTD_createCCtx();

    if (!zstd)
        abort(); /* out of memory */
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
    size_t size = ZSTD_compress2(zstd, packed, room, plain.data, plain.size);

    ZSTD_freeCCtx(zstd);
    if (ZSTD_isError(size))
        abort(); /* out of memory too */
    return (struct bytes){ packed, size };
}

/* Makes the span's first chunk point to OBJECT, and deletes its other chunks. Drops OBJECT instead
 * if the blob was deleted while OBJECT was being stored. */
static int replace_chunks(struct tx *tx, const struct span *span, const char *object,
                          struct error *err)
{
    struct query first =
        QUERY("UPDATE chunks SET data = NULL, object = $4"
              " WHERE blob = $1 AND start = $2 AND xmin::text = $3",
              TEXT(span->key), INT(span->start), TEXT(span->version), TEXT(object));
    struct query rest =
        QUERY("DELETE FROM chunks WHERE blob = $1 AND start > $2 AND start < $3", TEXT(span->key),
              INT(span->start), INT(span->start + (int64_t)span->data.size));
    struct query drop = QUERY(
        "UPDATE objects SET lasting = false, dropped_at = now() WHERE key = $1", TEXT(object));
    int found = db_exec(tx, first, err);

    return found < 0 ? -1 : db_queue(tx, found ? rest : drop, err);
}

/* The blob's row is locked only after the slow write to the object store. A purge may wait for that
 * row while it has the lock of db_lock(), and would then hold up the whole server. */
int store_blobs_move(struct tx *tx, struct error *err)
{
    const char *key, *object = NULL;
    struct span span;
    int found = find_finished(tx, &key, err);

    if (found <= 0)
        return found;
    struct query lock = QUERY("SELECT FROM blobs WHERE key = $1 FOR NO KEY UPDATE", TEXT(key));
    struct query note = QUERY("UPDATE blobs SET moved = true WHERE key = $1 AND NOT EXISTS"
                              " (SELECT FROM chunks WHERE blob = $1 AND object IS NULL)",
                              TEXT(key));

    if (read_span(tx, key, &span, err) < 0
        || (span.data.size > 0
            && store_object_add(tx, compress(tx->arena, span.data), true, &object, err) < 0)
        || db_queue(tx, lock, err) < 0 || (object && replace_chunks(tx, &span, object, err) < 0))
        return -1;
    return db_queue(tx, note, err) < 0 ? -1 : 1;
}
