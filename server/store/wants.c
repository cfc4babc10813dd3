#include "store/wants.h"

#include <inttypes.h>

#include "store/fetches.h"
#include "store/inputs.h"
#include "store/orders.h"

int store_wants_set(struct tx *tx, int64_t agent_id, const char *attempt_id,
                    const struct wanted_pieces *wanted, struct error *err)
{
    struct query forget = QUERY("DELETE FROM wants WHERE agent_id = $2"
                                " AND fetch_id IN (SELECT id FROM " INPUTS_OF_ATTEMPT " f)",
                                TEXT(attempt_id), INT(agent_id));
    struct query add =
        QUERY("WITH added AS (INSERT INTO wants SELECT id, piece->>'digest', $2, position"
              "  FROM jsonb_array_elements($3::jsonb->'pieces')"
              "   WITH ORDINALITY AS asked (piece, position)"
              "  JOIN " INPUTS_OF_ATTEMPT " f"
              "   ON id = (piece->>'fetch')::bigint AND result->>'problem' IS NULL"
              "  ON CONFLICT DO NOTHING RETURNING *)"
              " SELECT DISTINCT t.agent_id FROM added w JOIN fetches f ON f.id = fetch_id"
              " JOIN attempts t ON attempt_id = attempt WHERE " IS_OPEN,
              TEXT(attempt_id), INT(agent_id),
              TEXT(record_write(tx->arena, &wanted_pieces_schema, wanted)));

    if (db_lock(tx, err) < 0 || db_exec(tx, forget, err) < 0)
        return -1;
    return store_orders_changed_by(tx, add, err);
}

int store_data_wants_set(struct tx *tx, int64_t agent_id, int64_t fetch_id,
                         const struct wanted_pieces *wanted, struct error *err)
{
    struct query forget = QUERY("DELETE FROM wants WHERE fetch_id = $1 AND agent_id = $2",
                                INT(fetch_id), INT(agent_id));
    struct query add = QUERY(
        "WITH added AS (INSERT INTO wants SELECT $1, piece->>'digest', $2, position"
        "  FROM jsonb_array_elements($3::jsonb->'pieces')"
        "   WITH ORDINALITY AS asked (piece, position) ON CONFLICT DO NOTHING RETURNING *)"
        " SELECT DISTINCT data_agent FROM added w JOIN fetches f ON f.id = fetch_id"
        " WHERE " IS_OPEN,
        INT(fetch_id), INT(agent_id), TEXT(record_write(tx->arena, &wanted_pieces_schema, wanted)));

    if (db_lock(tx, err) < 0 || db_exec(tx, forget, err) < 0)
        return -1;
    return store_orders_changed_by(tx, add, err);
}

/* The agent that has the files of an earlier job. */
struct source {
    int64_t job_id;
    const char *cluster, *problem;
    bool revoked;
};

#define RECORD struct source
static const struct schema source_schema =
    SCHEMA(FIELD(job_id), FIELD(cluster), FIELD(problem), FIELD(revoked));
#undef RECORD

int store_wants_check(struct tx *tx, const char *attempt_id, int64_t fetch_id, struct error *err)
{
    struct query query = QUERY(
        "SELECT s.job_id, cluster, revoked, result->>'problem' AS problem"
        " FROM " INPUTS_OF_ATTEMPT " f JOIN seats s ON (s.attempt, number) = (f.attempt, seat)"
        " JOIN attempts p ON p.attempt_id = f.attempt JOIN agents a ON a.id = agent_id"
        " WHERE f.id = $2",
        TEXT(attempt_id), INT(fetch_id));
    struct source source;
    int found = db_row(tx, query, &source_schema, &source, err);

    if (found == 0)
        return fail(err, ERROR_NOT_FOUND, "this attempt takes no such files");
    if (found < 0 || (!source.revoked && !source.problem))
        return MIN(found, 0);
    return fail(err, ERROR_REFUSED,
                "it needs the files of job %" PRId64 ", which the agent on %s cannot send: %s",
                source.job_id, source.cluster, source.revoked ? "it is revoked" : source.problem);
}

int store_wants_delivered(struct tx *tx, int64_t agent_id, int64_t fetch_id, struct texts digests,
                          struct error *err)
{
    const char *list = texts_join(tx->arena, digests, ",");
    struct query forget = QUERY("DELETE FROM wants WHERE fetch_id = $1 AND agent_id = $2"
                                " AND digest = ANY (string_to_array($3, ','))",
                                INT(fetch_id), INT(agent_id), TEXT(list));
    struct query drop = QUERY(
        "DELETE FROM pieces p WHERE scope = -$1::bigint AND digest = ANY (string_to_array($2, ','))"
        " AND NOT EXISTS (SELECT FROM wants w WHERE w.fetch_id = $1 AND w.digest = p.digest)",
        INT(fetch_id), TEXT(list));

    /* Locks the fetch. If two agents get a piece at once, the second must see that the first no
     * longer wants it, or neither would delete the piece. */
    if (db_exec(tx, QUERY("SELECT FROM fetches WHERE id = $1 FOR NO KEY UPDATE", INT(fetch_id)),
                err)
            < 0
        || db_exec(tx, forget, err) < 0)
        return -1;
    return MIN(db_exec(tx, drop, err), 0);
}

int store_supply_orders(struct tx *tx, int64_t agent_id, struct orders *orders, struct error *err)
{
    struct query query = QUERY(FETCH_ORDERS " WHERE t.agent_id = $1 AND f.id IN " WANTED_FETCHES
                                            " ORDER BY f.id LIMIT $2",
                               INT(agent_id), INT(LIMIT_PAGE));

    return db_rows(tx, query, &fetch_order_schema, &orders->supplies, err);
}

int store_wants_open(struct tx *tx, int64_t fetch_id, struct texts *digests, struct error *err)
{
    return db_texts(tx,
                    QUERY("SELECT digest FROM wants w WHERE fetch_id = $1 AND " IS_OPEN
                          " GROUP BY digest ORDER BY min(position) LIMIT $2",
                          INT(fetch_id), INT(LIMIT_PIECES_WANTED)),
                    digests, err);
}

int store_supply_check(struct tx *tx, int64_t agent_id, int64_t fetch_id, struct error *err)
{
    struct query query =
        QUERY("SELECT FROM fetches f LEFT JOIN attempts ON attempt_id = attempt"
              " WHERE f.id = $1 AND coalesce(agent_id, data_agent) = $2"
              " AND kind IN ('outputs', 'data') AND result IS NOT NULL FOR KEY SHARE OF f",
              INT(fetch_id), INT(agent_id));
    int found = db_exec(tx, query, err);

    return found == 0 ? fail(err, ERROR_NOT_FOUND, "nobody waits for those files") : MIN(found, 0);
}

int store_supply_fail(struct tx *tx, int64_t fetch_id, const char *problem, struct error *err)
{
    struct query note =
        QUERY("WITH w AS (DELETE FROM wants WHERE fetch_id = $1)"
              " UPDATE fetches SET result = jsonb_set(result, '{problem}', to_jsonb($2::text))"
              " WHERE id = $1",
              INT(fetch_id), TEXT(problem));

    return db_exec(tx, note, err);
}
