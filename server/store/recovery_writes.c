#include "store/recovery_writes.h"

#include "berth/base/clock.h"
#include "store/specs.h"

int store_request_classes_renew(struct tx *tx, struct error *err)
{
    struct query renew = QUERY("UPDATE jobs SET request_class = md5($1 || request_class)"
                               " WHERE request_class IS NOT NULL",
                               TEXT(format_integer(tx->arena, clock_now())));

    return db_exec(tx, renew, err);
}

/* In SQL, "owner": the member whom the order names. If the backup does not know that member, or the
 * agent cannot serve them, the job becomes a private job of the agent's owner. */
#define OWNER                                                                                      \
    "owner AS (SELECT coalesce(max(id), $3) AS id, max(id) IS NULL AS stands_in FROM users"        \
    " WHERE name = $1::json->'job_summary'->>'user' AND (id = $3 OR $4))"

static int add_missing(struct tx *tx, const struct caller *agent, const struct order *order,
                       struct error *err)
{
    const char *json = record_write(tx->arena, &order_schema, order);
    const struct job_summary *job_summary = &order->job_summary;
    const struct shape *shape = order->shape;
    struct resources asked = { .nodes = shape->nodes,
                               .gpus = shape->gpus,
                               .time_s = shape->time_s };
    struct query add = QUERY(
        "WITH " ORDER_JOBS ", " OWNER ","
        " grouped AS (INSERT INTO groups (id, user_id, name, spec, pack, at_once)"
        "  OVERRIDING SYSTEM VALUE SELECT $2::bigint, id, $5, '', 1, 0 FROM owner"
        "  WHERE $2 IS NOT NULL ON CONFLICT DO NOTHING)"
        " INSERT INTO jobs (id, group_id, pooled, task, label, user_id, name, project, private,"
        "  submitted_at, resources, tags, clusters, recovered, in_place, inputs)"
        " OVERRIDING SYSTEM VALUE"
        " SELECT named.id, $2, $2 IS NOT NULL, task, task, owner.id, $5, $6, $7 OR stands_in, $8,"
        "  $9, '[\"recovered\"]', '[]', true, $10, CASE WHEN $11 THEN '{}'::jsonb END"
        " FROM named, owner"
        " ON CONFLICT (id) DO UPDATE SET task = excluded.task, label = excluded.label"
        "  WHERE jobs.recovered AND jobs.task IS NULL",
        TEXT(json), ID(order->group), INT(agent->user_id), BOOL(agent->shared),
        TEXT(job_summary->name), TEXT(job_summary->project), BOOL(job_summary->private),
        TIME(job_summary->submitted_ms), TEXT(record_write(tx->arena, &resources_schema, &asked)),
        BOOL(order->in_place), BOOL(order->has_inputs));

    return db_exec(tx, add, err);
}

/* Updates a recovered group, whose tasks arrive order by order. Its first task is the task with the
 * lowest id so far. */
static int complete_group(struct tx *tx, const struct order *order, struct error *err)
{
    struct query update =
        QUERY("WITH g AS (UPDATE groups SET pack = greatest(pack, $3), lead_id = least(lead_id, $2)"
              "  WHERE id = $1 AND spec = '' RETURNING id, lead_id)"
              " UPDATE jobs j SET leads = j.id = lead_id FROM g"
              " WHERE group_id = g.id AND (leads OR j.id = lead_id)",
              ID(order->group), INT(order->job_id), INT(order->pack));

    return db_exec(tx, update, err);
}

/* Moves the sequences of ids past the recovered jobs and groups. Usually they are past those
 * already, because a restore skips many ids. They may not be if the same backup is restored twice
 * in quick succession. */
static int advance_sequences(struct tx *tx, struct error *err)
{
    struct query advance =
        QUERY("SELECT setval(name, id) FROM (VALUES"
              "  (pg_get_serial_sequence('jobs', 'id')::regclass, (SELECT max(id) FROM jobs)),"
              "  (pg_get_serial_sequence('groups', 'id')::regclass, (SELECT max(id) FROM groups)))"
              " AS used (name, id) WHERE id > pg_sequence_last_value(name)");

    return db_exec(tx, advance, err);
}

int store_jobs_recover(struct tx *tx, const struct caller *agent, const struct order *order,
                       struct error *err)
{
    int added = add_missing(tx, agent, order, err);

    if (added < 0 || complete_group(tx, order, err) < 0)
        return -1;
    return added ? advance_sequences(tx, err) : 0;
}

/* A job that takes files from earlier jobs stays blocked until those files have been listed
 * again. */
int store_jobs_unblock(struct tx *tx, const struct order *order, const char *cluster,
                       struct error *err)
{
    struct query unblock =
        QUERY("UPDATE jobs SET blocked = false, pinned_cluster = $3, pinned_folder = $4"
              " WHERE blocked AND (id = $1 OR group_id = $2)"
              " AND NOT EXISTS (SELECT FROM follows WHERE job_id = " LEAD_OF_JOB ")",
              INT(order->job_id), ID(order->pack ? order->group : 0),
              TEXT(order->pinned_folder ? cluster : NULL), TEXT(order->pinned_folder));

    return db_exec(tx, unblock, err);
}

int store_attempt_submitted(struct tx *tx, const char *attempt_id, struct error *err)
{
    return db_exec(
        tx,
        QUERY("UPDATE attempts SET stage = 'queued' WHERE attempt_id = $1 AND stage = 'assigned'",
              TEXT(attempt_id)),
        err);
}
