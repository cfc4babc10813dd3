#include "store/blob_move.h"

#include <stdlib.h>
#include <zstd.h>

#include "berth/base/limits.h"
#include "store/objects.h"

#define MOVE_LOCK "422608794730" /* one server moves at a time */

/* Compressing thoroughly does about 5 MiB a second. With more than this of a log still to move, the
 * log grows faster than that, or came all at once. */
#define LARGE_BACKLOG (8 * MIB)

/* Neighbouring chunks of a blob, which become one object. */
struct span {
    const char *key;
    int64_t start;
    const char *version; /* xmin of the first chunk, which changes if the blob is sent again */
    int64_t backlog;     /* the blob's bytes from START on */
    struct bytes data;
};

#define RECORD struct span
static const struct schema span_schema =
    SCHEMA(FIELD(key), FIELD(start), FIELD(version), FIELD(backlog));
#undef RECORD

/* Finds a blob with chunks in the database: a complete archive, the log of an ended attempt, or a
 * growing log whose chunks would fill an object. A log that grows after it was moved is found
 * again. */
static int find_due(struct tx *tx, const char **key, struct error *err)
{
    struct query next =
        QUERY("SELECT key FROM blobs WHERE lasting AND NOT moved AND (sealed OR NOT EXISTS"
              " (SELECT FROM attempts WHERE attempt_id = substr(key, 5, 16) AND stage <> 'ended')"
              " OR size >= $1 AND size - $1 >= (SELECT start FROM chunks"
              "  WHERE blob = key AND object IS NULL ORDER BY start LIMIT 1))"
              " ORDER BY key LIMIT 1",
              INT(LIMIT_CHUNK));
    int is_ours = db_exec(tx, QUERY("SELECT WHERE pg_try_advisory_xact_lock(" MOVE_LOCK ")"), err);

    return is_ours <= 0 ? is_ours : db_text(tx, next, key, err);
}

static int read_span(struct tx *tx, const char *key, struct span *span, struct error *err)
{
    struct query first = QUERY("SELECT key, start, c.xmin AS version, size - start AS backlog"
                               " FROM chunks c JOIN blobs ON key = blob"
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
static struct bytes compress(struct arena *arena, struct bytes plain, bool thoroughly)
{
    size_t room = ZSTD_compressBound(plain.size);
    char *packed = arena_alloc(arena, room);
    ZSTD_CCtx *zstd = ZSTD_createCCtx();

    if (!zstd)
        abort(); /* out of memory */
    ZSTD_CCtx_setParameter(zstd, ZSTD_c_checksumFlag, 1);
    if (thoroughly) {
        /* On logs, level 19 gives up nothing with a shorter search and smaller tables. */
        ZSTD_CCtx_setParameter(zstd, ZSTD_c_compressionLevel, 19);
        ZSTD_CCtx_setParameter(zstd, ZSTD_c_searchLog, 4);
        ZSTD_CCtx_setParameter(zstd, ZSTD_c_chainLog, 18);
        ZSTD_CCtx_setParameter(zstd, ZSTD_c_hashLog, 17);
    }
    size_t size = ZSTD_compress2(zstd, packed, room, plain.data, plain.size);

    ZSTD_freeCCtx(zstd);
    if (ZSTD_isError(size))
        abort(); /* out of memory too */
    return (struct bytes){ packed, size };
}

/* A progress bar shrinks to a sixth with zstd's default level, and to under a tenth when compressed
 * thoroughly. A column of rising numbers does better with the default, so both are tried. An
 * archive is compressed already. */
static struct bytes compress_span(struct arena *arena, const struct span *span)
{
    struct bytes quick = compress(arena, span->data, false);

    if (!text_after(span->key, "log/") || span->backlog > LARGE_BACKLOG)
        return quick;
    struct bytes thorough = compress(arena, span->data, true);

    return thorough.size < quick.size ? thorough : quick;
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
    int found = find_due(tx, &key, err);

    if (found <= 0)
        return found;
    struct query lock = QUERY("SELECT FROM blobs WHERE key = $1 FOR NO KEY UPDATE", TEXT(key));
    struct query note = QUERY("UPDATE blobs SET moved = true WHERE key = $1 AND NOT EXISTS"
                              " (SELECT FROM chunks WHERE blob = $1 AND object IS NULL)",
                              TEXT(key));

    if (read_span(tx, key, &span, err) < 0
        || (span.data.size > 0
            && store_object_add(tx, compress_span(tx->arena, &span), true, &object, err) < 0)
        || db_queue(tx, lock, err) < 0 || (object && replace_chunks(tx, &span, object, err) < 0))
        return -1;
    return db_queue(tx, note, err) < 0 ? -1 : 1;
}
