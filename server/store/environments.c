#include "store/environments.h"

#include "db/pubsub.h"
#include "store/orders.h"

/* In SQL, the table "e": the owner and the digest of the environment of the attempt $1. */
#define WITH_ENVIRONMENT                                                                           \
    "WITH e AS (SELECT user_id, needs->'environment'->>'digest' AS digest FROM attempts"           \
    " JOIN jobs j ON j.id = job_id WHERE attempt_id = $1 AND needs ? 'environment')"

int store_builds_put(struct tx *tx, int64_t agent_id, struct build_views builds, struct error *err)
{
    struct query put = QUERY(
        "WITH reported AS (SELECT DISTINCT ON (b->>'id') b->>'id' AS id, u.id AS user_id, b"
        "  FROM jsonb_array_elements($2) b JOIN users u ON u.name = b->>'user'"
        "  JOIN agents a ON a.id = $1 AND (shared OR owner_id = u.id)),"
        " gone AS (DELETE FROM builds WHERE agent_id = $1 AND id NOT IN (SELECT id FROM reported))"
        " INSERT INTO builds SELECT $1, id, user_id, b - 'log', b->>'log' FROM reported"
        " ON CONFLICT (agent_id, id) DO UPDATE SET build = excluded.build, log = excluded.log",
        INT(agent_id), TEXT(list_write(tx->arena, &build_view_schema, &builds)));

    return db_lock(tx, err) < 0 || db_exec(tx, put, err) < 0
               ? -1
               : pubsub_publish(tx, TOPIC_PLACEMENT, err);
}

int store_builds_of_user(struct tx *tx, int64_t user_id, struct build_views *builds,
                         struct error *err)
{
    struct query query = QUERY(
        "SELECT jsonb_agg(build || jsonb_build_object('cluster', cluster, 'log', log, 'state',"
        "  CASE WHEN unwanted THEN 'removing' ELSE build->>'state' END)"
        "  ORDER BY build->>'used_at' DESC, cluster) AS builds"
        " FROM builds JOIN agents a ON a.id = agent_id WHERE user_id = $1 AND NOT revoked",
        INT(user_id));
    struct build_report all;

    if (db_row(tx, query, &build_report_schema, &all, err) < 0)
        return -1;
    *builds = all.builds;
    return 0;
}

int store_build_remove(struct tx *tx, int64_t user_id, const char *id, struct error *err)
{
    struct query mark =
        QUERY("UPDATE builds SET unwanted = true WHERE user_id = $1 AND id = $2 RETURNING agent_id",
              INT(user_id), TEXT(id));

    return store_orders_changed_by(tx, mark, err);
}

int store_builds_unwanted(struct tx *tx, int64_t agent_id, struct texts *ids, struct error *err)
{
    return db_texts(
        tx,
        QUERY("SELECT id FROM builds WHERE agent_id = $1 AND unwanted ORDER BY id", INT(agent_id)),
        ids, err);
}

/* Two statements, since only a later statement sees the row of a concurrent insert that won. */
int store_versions_pin(struct tx *tx, const char *attempt_id, struct versions *versions,
                       struct error *err)
{
    struct query propose = QUERY(
        WITH_ENVIRONMENT " INSERT INTO version_lists (user_id, digest, platform, packages, pins)"
                         " SELECT user_id, digest, $2, $3, true FROM e ON CONFLICT DO NOTHING",
        TEXT(attempt_id), TEXT(versions->platform),
        TEXT(texts_write(tx->arena, versions->packages)));
    struct query pins =
        QUERY(WITH_ENVIRONMENT " SELECT jsonb_array_elements_text(packages) FROM version_lists"
                               " JOIN e USING (user_id, digest) WHERE platform = $2 AND pins",
              TEXT(attempt_id), TEXT(versions->platform));

    if (versions->packages.count > 0 && db_queue(tx, propose, err) < 0)
        return -1;
    return db_texts(tx, pins, &versions->packages, err);
}

int store_versions_record(struct tx *tx, const char *attempt_id, const struct versions *versions,
                          struct error *err)
{
    struct query record = QUERY(
        WITH_ENVIRONMENT
        ", known AS (SELECT id FROM version_lists JOIN e USING (user_id, digest)"
        "  WHERE platform = $2 AND packages = $3 LIMIT 1),"
        " added AS (INSERT INTO version_lists (user_id, digest, platform, packages, pins)"
        "  SELECT user_id, digest, $2, $3, false FROM e WHERE NOT EXISTS (TABLE known) RETURNING "
        "id)"
        " INSERT INTO attempt_versions SELECT $1, id FROM (TABLE known UNION ALL TABLE added) list"
        " ON CONFLICT (attempt) DO UPDATE SET list_id = excluded.list_id",
        TEXT(attempt_id), TEXT(versions->platform),
        TEXT(texts_write(tx->arena, versions->packages)));

    return db_queue(tx, record, err);
}

int store_versions_unpin(struct tx *tx, int64_t user_id, const char *digest, struct error *err)
{
    return db_queue(tx,
                    QUERY("UPDATE version_lists SET pins = false"
                          " WHERE user_id = $1 AND digest = $2 AND pins",
                          INT(user_id), TEXT(digest)),
                    err);
}

int store_job_environment(struct tx *tx, int64_t job_id, struct environment_view *view,
                          struct error *err)
{
    struct query query =
        QUERY("SELECT needs->>'env' AS file, needs->'environment'->>'digest' AS digest, platform,"
              " packages FROM jobs j LEFT JOIN attempt_versions ON attempt = permit"
              " LEFT JOIN version_lists l ON l.id = list_id"
              " WHERE j.id = $1 AND needs ? 'environment' AND purged_at IS NULL",
              INT(job_id));

    return db_row(tx, query, &environment_view_schema, view, err);
}
