#include "store/fetches.h"

#include <inttypes.h>

#include "store/blobs.h"
#include "store/orders.h"
#include "store/vault.h"

#define MOST_RETRIES 10 /* these retries take a week in all */

#define RECORD struct open_fetch
static const struct schema open_fetch_schema = SCHEMA(
    FIELD(id), FIELD(user_id), FIELD(attempt_id), FIELD(seat), ENUM_FIELD(kind, fetch_kind_names));
#undef RECORD

#define RECORD struct job_results
static const struct schema job_results_schema =
    SCHEMA(FIELD(id), FIELD(group), FIELD(label), TIME_FIELD(ended_at), FIELD(purged),
           FIELD(has_run), FIELD(has_left), FIELD(fetch_id));
#undef RECORD

/* In SQL, the id that store_fetch_latest() gives. */
#define LATEST_RESULTS(attempt, seat)                                                              \
    "SELECT id FROM fetches WHERE attempt = " attempt " AND seat = " seat " AND kind = 'results'"  \
    " AND NOT EXISTS (SELECT FROM trees WHERE id = tree_id AND damaged)"                           \
    " AND result->>'problem' IS NULL ORDER BY id DESC LIMIT 1"

int store_fetch_add(struct tx *tx, const char *attempt, int64_t seat, struct texts patterns,
                    int64_t *id, struct error *err)
{
    struct query insert = QUERY("INSERT INTO fetches (attempt, seat, patterns, kind)"
                                " SELECT attempt, number, coalesce($3, patterns),"
                                "  CASE WHEN $3 IS NULL THEN 'results' ELSE 'named' END FROM seats"
                                " JOIN jobs ON id = job_id WHERE attempt = $1 AND number = $2"
                                " AND (purged_at IS NULL OR $3 IS NOT NULL) RETURNING id",
                                TEXT(attempt), INT(seat),
                                TEXT(patterns.count > 0 ? texts_write(tx->arena, patterns) : NULL));

    return db_int(tx, insert, id, err);
}

int store_fetch_latest(struct tx *tx, const char *attempt, int64_t seat, int64_t *id,
                       struct error *err)
{
    return db_int(tx, QUERY(LATEST_RESULTS("$1", "$2"), TEXT(attempt), INT(seat)), id, err);
}

int store_jobs_results(struct tx *tx, struct texts ids, struct jobs_results *jobs,
                       struct error *err)
{
    // clang-format off
    struct query query = QUERY(
        "SELECT j.id, group_id AS group, label, ended_at, purged_at IS NOT NULL AS purged,"
        " l.attempt IS NOT NULL AS has_run, has_left,"
        " (" LATEST_RESULTS("l.attempt", "l.number") ") AS fetch_id FROM jobs j"
        " LEFT JOIN LATERAL (SELECT s.attempt, s.number, s.outcome <> 'none' AS has_left"
        "  FROM seats s JOIN runs r ON r.attempt = s.attempt WHERE s.job_id = j.id"
        "  ORDER BY r.started_at DESC LIMIT 1) l ON true WHERE j.id = ANY ($1) ORDER BY j.id",
        TEXT(db_array(tx->arena, ids)));
    // clang-format on

    return db_rows(tx, query, &job_results_schema, jobs, err);
}

int store_fetch_undelivered(struct tx *tx, const char *attempt, int64_t seat, struct texts patterns,
                            int64_t *id, struct error *err)
{
    struct query query = QUERY(
        "SELECT f.id FROM fetches f JOIN seats s ON (s.attempt, number) = (f.attempt, seat)"
        " JOIN jobs j ON j.id = job_id WHERE f.attempt = $1 AND seat = $2 AND f.kind = 'named'"
        " AND f.patterns = $3 AND j.ended_at < f.created_at AND NOT in_place AND (result IS NULL"
        "  OR EXISTS (SELECT FROM trees WHERE id = f.tree_id AND NOT damaged)) LIMIT 1",
        TEXT(attempt), INT(seat), TEXT(texts_write(tx->arena, patterns)));

    return db_int(tx, query, id, err);
}

/* Decrypts the key of the fetch's credential files. If that key cannot be decrypted, their archive
 * is left out too. */
static int read_key(struct tx *tx, int64_t id, struct credential_files *files, struct error *err)
{
    const char *sealed = NULL;

    if (db_text(tx, QUERY("SELECT sealed_key FROM fetches WHERE id = $1", INT(id)), &sealed, err)
        < 0)
        return -1;
    files->key = vault_decrypt(tx, VAULT_FETCH, id, text_or(sealed, ""));
    files->archive = files->key ? files->archive : NULL;
    return 0;
}

int store_fetch_view(struct tx *tx, int64_t id, struct fetch_view *fetch, struct error *err)
{
    struct query query = QUERY(
        "SELECT f.id, result IS NOT NULL AS done, cluster,"
        " result || coalesce((SELECT"
        "  jsonb_build_object('digest', substr(key, 9), 'archive_size', size)"
        "  FROM blobs WHERE key = packed), '{}') AS result, NOT online(a) AS stale,"
        " folder_state FROM fetches f JOIN seats s ON (s.attempt, number) = (f.attempt, seat)"
        " JOIN attempts ON attempt_id = f.attempt JOIN agents a ON a.id = agent_id WHERE f.id = $1",
        INT(id));
    int found = db_row(tx, query, &fetch_view_schema, fetch, err);

    if (found == 0)
        return fail(err, ERROR_NOT_FOUND, "there is no fetch %" PRId64, id);
    return found < 0 || !fetch->result.credentials.archive
               ? found
               : read_key(tx, id, &fetch->result.credentials, err);
}

int store_fetch_orders(struct tx *tx, int64_t agent_id, int64_t most, struct orders *orders,
                       struct error *err)
{
    struct query query =
        QUERY(FETCH_ORDERS " WHERE result IS NULL AND agent_id = $1 ORDER BY f.id LIMIT $2",
              INT(agent_id), INT(most));

    return db_rows(tx, query, &fetch_order_schema, &orders->fetches, err);
}

int store_fetches_open(struct tx *tx, int64_t agent_id, int64_t *count, struct error *err)
{
    struct query query = QUERY("SELECT count(*) FROM fetches JOIN attempts ON attempt_id = attempt"
                               " WHERE agent_id = $1 AND result IS NULL",
                               INT(agent_id));

    return db_int(tx, query, count, err);
}

int store_fetch_find_open(struct tx *tx, int64_t agent_id, int64_t id, struct open_fetch *fetch,
                          struct error *err)
{
    struct query query =
        QUERY("SELECT f.id, user_id, attempt_id, seat, f.kind FROM fetches f"
              " JOIN attempts ON attempt_id = attempt JOIN jobs j ON j.id = job_id"
              " WHERE f.id = $1 AND agent_id = $2 AND result IS NULL FOR KEY SHARE OF f",
              INT(id), INT(agent_id));
    int found = db_row(tx, query, &open_fetch_schema, fetch, err);

    return found == 0 ? fail(err, ERROR_NOT_FOUND, "this agent has no such fetch under way")
                      : found;
}

int store_fetch_answer(struct tx *tx, const struct open_fetch *fetch,
                       const struct fetch_result *fetched, int64_t tree_id, struct error *err)
{
    const int64_t id = fetch->id;
    const char *key = fetch->kind == FETCH_OUTPUTS ? fetched->mask : fetched->credentials.key,
               *sealed = NULL;
    struct fetch_result keyless = *fetched;

    keyless.credentials.key = keyless.mask = keyless.digest = NULL;
    if (key && vault_encrypt(tx, VAULT_FETCH, id, bytes_of(key), &sealed, err) < 0)
        return -1;
    /* A failed fetch of results is retried after 0, 10, 30, 70... minutes. */
    struct query answer = QUERY(
        "UPDATE fetches f SET result = $2, tree_id = $3, credential_archive = $4, sealed_key = $5,"
        " retry_at = CASE WHEN kind = 'results' AND $6"
        "  THEN (SELECT now() + (2 ^ (count(*) - 1) - 1) * interval '10 minutes'"
        "   FROM fetches WHERE (attempt, seat) = (f.attempt, f.seat) AND kind = 'results'"
        "   HAVING count(*) <= $7) END"
        " WHERE id = $1",
        INT(id), TEXT(record_write(tx->arena, &fetch_result_schema, &keyless)), ID(tree_id),
        TEXT(blob_of_archive(tx->arena, fetched->credentials.archive)), TEXT(sealed),
        BOOL(fetched->problem && !fetched->purged), INT(MOST_RETRIES));

    struct query sizes = QUERY(
        "UPDATE seats SET written_bytes = coalesce($3::bigint, written_bytes),"
        " inherited_bytes = coalesce($4::bigint, inherited_bytes)"
        " WHERE attempt = $1 AND number = $2 AND coalesce($3::bigint, $4::bigint) IS NOT NULL",
        TEXT(fetch->attempt_id), INT(fetch->seat), INT(fetched->written_bytes),
        INT(fetched->inherited_bytes));

    return db_exec(tx, answer, err) < 0 ? -1 : db_exec(tx, sizes, err);
}

int store_fetch_tree(struct tx *tx, int64_t id, int64_t *tree_id, struct error *err)
{
    return db_int(tx, QUERY("SELECT coalesce(tree_id, 0) FROM fetches WHERE id = $1", INT(id)),
                  tree_id, err);
}

int store_fetch_packed(struct tx *tx, int64_t id, const char *archive, struct error *err)
{
    return db_exec(tx,
                   QUERY("UPDATE fetches SET packed = $2 WHERE id = $1", INT(id),
                         TEXT(blob_of_archive(tx->arena, archive))),
                   err);
}

int store_fetch_drop(struct tx *tx, int64_t id, struct error *err)
{
    return db_exec(tx, QUERY("DELETE FROM fetches WHERE id = $1 AND kind = 'named'", INT(id)), err);
}

int store_fetches_retry(struct tx *tx, struct error *err)
{
    struct query retry = QUERY(
        "WITH due AS (UPDATE fetches SET retry_at = NULL WHERE retry_at <= now() RETURNING *),"
        " again AS (INSERT INTO fetches (attempt, seat, patterns)"
        "  SELECT attempt, seat, patterns FROM due WHERE NOT EXISTS (SELECT FROM fetches"
        "   WHERE (attempt, seat) = (due.attempt, due.seat) AND kind = 'results' AND id > due.id)"
        "  RETURNING attempt)"
        " SELECT DISTINCT agent_id FROM again JOIN attempts ON attempt_id = attempt");

    if (db_lock(tx, err) < 0)
        return -1;
    return store_orders_changed_by(tx, retry, err);
}
