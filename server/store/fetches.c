#include "store/fetches.h"

#include <inttypes.h>

#include "store/blobs.h"

int store_fetch_add(struct tx *tx, const char *attempt, int64_t seat, struct texts patterns,
                    int64_t *id, struct error *err)
{
    struct query insert =
        QUERY("INSERT INTO fetches (attempt, seat, patterns, with_small)"
              " SELECT attempt, number, coalesce($3, patterns), $3 IS NULL FROM seats"
              " JOIN jobs ON id = job_id WHERE attempt = $1 AND number = $2 RETURNING id",
              TEXT(attempt), INT(seat),
              TEXT(patterns.count > 0 ? texts_write(tx->arena, patterns) : NULL));

    return db_int(tx, insert, id, err);
}

int store_fetch_latest(struct tx *tx, const char *attempt, int64_t seat, int64_t *id,
                       struct error *err)
{
    struct query query =
        QUERY("SELECT id FROM fetches WHERE attempt = $1 AND seat = $2 AND with_small"
              " AND result->>'problem' IS NULL ORDER BY id DESC LIMIT 1",
              TEXT(attempt), INT(seat));

    return db_int(tx, query, id, err);
}

int store_fetch_view(struct tx *tx, int64_t id, struct fetch_view *fetch, struct error *err)
{
    struct query query =
        QUERY("SELECT f.id, result IS NOT NULL AS done, result, cluster, NOT online(a) AS stale"
              " FROM fetches f JOIN attempts ON token = attempt JOIN agents a ON a.id = agent_id "
              "WHERE f.id = $1",
              INT(id));
    int found = db_row(tx, query, &fetch_view_schema, fetch, err);

    return found == 0 ? fail(err, ERROR_NOT_FOUND, "there is no fetch %" PRId64, id) : found;
}

int store_fetch_orders(struct tx *tx, int64_t agent_id, int64_t most, struct orders *orders,
                       struct error *err)
{
    struct query query = QUERY(
        "SELECT f.id, token, job_id, f.patterns, with_small, seat,"
        " t.group_id IS NULL AND resumes > 0 AND NOT policy ? 'from' AS resumed FROM fetches f"
        " JOIN attempts t ON token = attempt JOIN jobs j ON j.id = job_id"
        " WHERE result IS NULL AND agent_id = $1 ORDER BY f.id LIMIT $2",
        INT(agent_id), INT(most));

    return db_rows(tx, query, &fetch_order_schema, &orders->fetches, err);
}

int store_fetches_open(struct tx *tx, int64_t agent_id, int64_t *count, struct error *err)
{
    struct query query = QUERY("SELECT count(*) FROM fetches JOIN attempts ON token = attempt"
                               " WHERE agent_id = $1 AND result IS NULL",
                               INT(agent_id));

    return db_int(tx, query, count, err);
}

int store_fetch_check_open(struct tx *tx, int64_t agent_id, int64_t id, int64_t *user_id,
                           struct error *err)
{
    struct query query = QUERY("SELECT user_id FROM fetches f JOIN attempts ON token = attempt"
                               " JOIN jobs j ON j.id = job_id"
                               " WHERE f.id = $1 AND agent_id = $2 AND result IS NULL",
                               INT(id), INT(agent_id));
    int found = db_int(tx, query, user_id, err);

    return found == 0 ? fail(err, ERROR_NOT_FOUND, "this agent has no such fetch under way")
                      : found;
}

int store_fetch_answer(struct tx *tx, int64_t id, const struct haul *haul, struct error *err)
{
    return db_exec(tx,
                   QUERY("UPDATE fetches SET result = $2, archive = $3 WHERE id = $1", INT(id),
                         TEXT(record_write(tx->arena, &haul_schema, haul)),
                         TEXT(haul->digest ? blob_of_archive(tx->arena, haul->digest) : NULL)),
                   err);
}
