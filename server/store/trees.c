#include "store/trees.h"

#include <string.h>

#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/files/tree.h"

#define MOST_MISSING 20000 /* in one answer */

struct tree_totals {
    struct buf digests; /* each after a comma */
    int64_t files, bytes, newest_ns;
};

static int add_entries(void *context, struct manifest some, struct error *err)
{
    struct tree_totals *totals = context;
    int64_t soon = clock_now() + 600 * SECOND_MS;

    FOR_EACH (file, some) {
        totals->files++;
        totals->bytes += file->size;
        /* A time in the future does not count as the newest, or every later edit would look old. */
        if (file->time_ns / 1000000 < soon)
            totals->newest_ns = MAX(totals->newest_ns, file->time_ns);
        for (int64_t i = 0; i < file_piece_count(file); i++) {
            const char *digest = file->pieces + i * DIGEST_LENGTH;

            if (totals->digests.size > 0
                && memcmp(totals->digests.data + totals->digests.size - DIGEST_LENGTH, digest,
                          DIGEST_LENGTH)
                       == 0)
                continue;
            if (!buf_add(&totals->digests, ",", 1)
                || !buf_add(&totals->digests, digest, DIGEST_LENGTH))
                return fail(err, ERROR_TOO_LARGE, "the files have too many pieces");
        }
    }
    return 0;
}

/* Adds the tree's row, but only if all of DIGESTS are still there. FOR KEY SHARE keeps the sweep
 * from deleting those pieces meanwhile. */
static int add_tree(struct tx *tx, struct scope scope, const char *digest, const char *digests,
                    const struct tree_totals *totals, struct error *err)
{
    struct query add = QUERY(
        "WITH named AS MATERIALIZED"
        "  (SELECT DISTINCT unnest(string_to_array($4, ',')) COLLATE \"C\" AS digest),"
        " found AS (SELECT id FROM pieces WHERE scope = $8 AND digest IN (TABLE named)"
        "  FOR KEY SHARE)"
        " INSERT INTO trees (user_id, fetch_id, digest, pieces, files, bytes, newest_ns)"
        " SELECT $1, $2, $3, array_agg(id ORDER BY id), $5, $6, $7 FROM found"
        " HAVING count(*) = (SELECT count(*) FROM named) ON CONFLICT (digest, scope)"
        " DO UPDATE SET pieces = excluded.pieces, damaged = false, used_at = now()",
        ID(scope.user_id), ID(scope.fetch_id), TEXT(digest), TEXT(digests), INT(totals->files),
        INT(totals->bytes), INT(totals->newest_ns), INT(scope_key(scope)));
    int added = db_exec(tx, add, err);

    return added == 0 ? fail(err, ERROR_UNAVAILABLE, "a piece of these files has just been deleted")
                      : MIN(added, 0);
}

int store_tree_complete(struct tx *tx, struct scope scope, const char *digest,
                        struct texts *missing, struct error *err)
{
    struct tree_source reading = { store_piece_read, &(struct scope_reader){ tx, scope } };
    struct tree_totals totals = { { tx->arena, (size_t)LIMIT_TREE_FILES * (DIGEST_LENGTH + 1) } };
    int whole = db_exec(tx,
                        QUERY("SELECT FROM trees WHERE digest = $1 AND scope = $2 AND NOT damaged",
                              TEXT(digest), INT(scope_key(scope))),
                        err);

    *missing = (struct texts){ 0 };
    if (whole != 0)
        return MIN(whole, 0);
    if (tree_walk(tx->arena, digest, &reading, add_entries, &totals, err) < 0)
        return -1;
    if (reading.missing.count > 0) {
        *missing =
            (struct texts){ reading.missing.items, MIN(reading.missing.count, MOST_MISSING) };
        return 0;
    }

    const char *digests = text_format(tx->arena, "%s%s", texts_join(tx->arena, reading.own, ","),
                                      buf_text(&totals.digests));
    struct query lacking = QUERY("SELECT digest FROM unnest(string_to_array($2, ','))"
                                 " WITH ORDINALITY AS named (digest, position)"
                                 " WHERE NOT EXISTS (SELECT FROM pieces p WHERE scope = $1"
                                 "  AND p.digest = named.digest AND NOT damaged)"
                                 " GROUP BY digest ORDER BY min(position) LIMIT $3",
                                 INT(scope_key(scope)), TEXT(digests), INT(MOST_MISSING));

    if (db_texts(tx, lacking, missing, err) < 0)
        return -1;
    return missing->count > 0 ? 0 : add_tree(tx, scope, digest, digests, &totals, err);
}

/* Marks the tree as used now, and makes a member's tree lasting. Many submissions may use one tree
 * at once, so a lasting tree's row is written at most once a minute. */
static int keep(struct tx *tx, int64_t id, struct error *err)
{
    struct query touch =
        QUERY("UPDATE trees SET used_at = now(), lasting = user_id IS NOT NULL WHERE id = $1"
              " AND (NOT lasting OR used_at < now() - interval '1 minute')",
              INT(id));

    return db_queue(tx, touch, err) < 0 ? -1 : 1;
}

int store_tree_use(struct tx *tx, struct scope scope, const char *digest, int64_t *id,
                   struct error *err)
{
    int found = db_int(
        tx,
        QUERY("SELECT id FROM trees WHERE digest = $1 AND scope = $2 AND NOT damaged FOR KEY SHARE",
              TEXT(digest), INT(scope_key(scope))),
        id, err);

    return found > 0 ? keep(tx, *id, err) : found;
}

int store_snapshot_use(struct tx *tx, int64_t user_id, const char *digest, int64_t *id,
                       struct error *err)
{
    struct query shared = QUERY(
        "SELECT id FROM trees t WHERE digest = $1 AND user_id <> $2 AND NOT damaged"
        " AND EXISTS (SELECT FROM jobs WHERE tree_id = t.id AND NOT private) LIMIT 1 FOR KEY SHARE",
        TEXT(digest), INT(user_id));
    int found = store_tree_use(tx, (struct scope){ user_id }, digest, id, err);

    if (found != 0)
        return found;
    found = db_int(tx, shared, id, err);
    return found > 0 ? keep(tx, *id, err) : found;
}

int store_tree_grant(struct tx *tx, int64_t id, struct piece_grant *grant, struct error *err)
{
    int64_t key;
    int found = db_int(tx, QUERY("SELECT scope FROM trees WHERE id = $1", INT(id)), &key, err);

    *grant = (struct piece_grant){ { MAX(key, 0), MAX(-key, 0) }, id };
    return found == 0 ? fail(err, ERROR_NOT_FOUND, "the server no longer has these files") : found;
}
