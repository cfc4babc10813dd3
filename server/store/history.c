#include "store/history.h"

#include "store/blobs.h"
#include "store/folders.h"
#include "store/groups.h"
#include "store/jobs.h"

/* In SQL, the rows of struct job_view. A job's cost counts only the charges in the unit of its
 * current allocation. A pooled task that waits shows its group's reason. */
#define JOB_VIEWS                                                                                  \
    "SELECT j.id, 'g' || group_id AS group, j.name, u.name AS user, project, tags, state, origin," \
    " resources, exit_code, submitted_at, started_at, j.ended_at, j.cluster, j.scheduler_id,"      \
    " coalesce(resources->>'gpus', '0') AS gpus, gpu_model, label AS task, task AS task_index,"    \
    " detail, advice, cancelled_by IS NOT NULL OR state = 'cancelled' AS cancelled, purged_at,"    \
    " log_deleted_at AS log_kept_until, j.held AND j.ended_at IS NULL AS held,"                    \
    " coalesce((SELECT time_s FROM attempts WHERE attempt_id = permit),"                           \
    "  (resources->>'time_s')::bigint) AS time_limit_s, peak_mem_mib, cpu_efficiency,"             \
    " j.needs->'data' AS data, redone_by, redone_state, state = ANY ('{" BAD_STATES "}')"          \
    "  AND coalesce(redone_state, state) = ANY ('{" BAD_STATES "}') AS needs_rerun,"               \
    " coalesce(j.policy->'files_of', '[]') AS files_of, NULL AS tasks, NULL AS files_kept_until,"  \
    " coalesce(" JOB_REASON ","                                                                    \
    "  CASE WHEN pooled AND state = 'waiting' THEN g.reason END) AS reason,"                       \
    " (SELECT coalesce(round(sum(gpu_ms) / 3.6), 0) FROM uses WHERE job_id = j.id) AS gpu_hours,"  \
    " CASE WHEN l.id IS NOT NULL THEN (SELECT coalesce(sum(amount), 0) FROM uses"                  \
    "  JOIN allocations p ON p.id = uses.allocation_id WHERE job_id = j.id AND p.unit = l.unit)"   \
    " END AS cost, unit AS cost_unit, private, command,"                                           \
    " " JOB_IS_STALE " AS stale"                                                                   \
    " FROM jobs j JOIN users u ON u.id = j.user_id LEFT JOIN groups g ON g.id = group_id"          \
    " LEFT JOIN allocations l ON l.id = j.allocation_id LEFT JOIN (SELECT job_id AS redone_job,"   \
    "  redone_by, (SELECT state FROM jobs WHERE id = redone_by) AS redone_state FROM reruns) r"    \
    " ON redone_job = j.id"

#define RECORD struct job_access
static const struct schema job_access_schema =
    SCHEMA(FIELD(user), FIELD(private), FIELD(direct), FIELD(state), FIELD(cluster),
           FIELD(scheduler_id), FIELD(purged), FIELD(on_demand), FIELD(log_deleted));
#undef RECORD

#define RECORD struct log_segment
static const struct schema log_segment_schema = SCHEMA(FIELD(key), FIELD(size));
#undef RECORD

int store_job_fold(struct tx *tx, struct job_view *job, struct error *err)
{
    struct reference id;
    struct group_view group;

    if (!job->group)
        return 0;
    if (parse_reference(tx->arena, job->group, &id, err) < 0
        || store_group_view(tx, id.group, &group, err) < 0)
        return -1;
    job->name = group.name;
    job->state = group.state;
    job->reason = group.reason;
    job->tasks = group.tasks;
    job->cancelled = group.cancelled;
    job->stale = group.stale;
    job->held = group.held;
    job->cluster = group.clusters.count > 0 ? texts_join(tx->arena, group.clusters, ",") : NULL;
    job->gpu_hours = group.gpu_hours;
    job->started_at = group.started_at;
    job->ended_at = group.ended_at;
    job->task = job->scheduler_id = job->gpu_model = job->cost_unit = NULL;
    job->detail = job->advice = job->redone_state = NULL;
    job->redone_by = NONE;
    job->needs_rerun = false;
    job->exit_code = job->cost = job->task_index = job->peak_mem_mib = job->cpu_efficiency = NONE;
    return 0;
}

int store_job_views(struct tx *tx, struct texts ids, struct job_views *jobs, struct error *err)
{
    struct query query =
        QUERY(JOB_VIEWS " JOIN unnest($1::bigint[]) WITH ORDINALITY"
                        " AS wanted (wanted_id, place) ON wanted_id = j.id ORDER BY place",
              TEXT(db_array(tx->arena, ids)));

    return db_rows(tx, query, &job_view_schema, jobs, err);
}

int store_history(struct tx *tx, const struct job_filter *filter, struct job_views *jobs,
                  struct error *err)
{
    struct texts ids;

    if (store_search(tx, filter, &ids, err) < 0 || store_job_views(tx, ids, jobs, err) < 0)
        return -1;
    FOR_EACH (job, *jobs)
        if (filter->fold && job->id != filter->named_id && store_job_fold(tx, job, err) < 0)
            return -1;
    return 0;
}

int store_job_view(struct tx *tx, int64_t id, struct job_view *job, struct error *err)
{
    int found =
        db_row(tx, QUERY(JOB_VIEWS " WHERE j.id = $1", INT(id)), &job_view_schema, job, err);

    return found == 0 ? store_job_unknown(id, err) : found;
}

int store_job_access(struct tx *tx, struct job_key key, struct job_access *job, struct error *err)
{
    struct query query = QUERY(
        "SELECT u.name AS user, private, origin = 'direct' AS direct, state, cluster, scheduler_id,"
        " purged_at IS NOT NULL AS purged, log_deleted_at IS NOT NULL AS log_deleted,"
        " (SELECT kind <> 'results' FROM fetches WHERE id = $3) AS on_demand"
        " FROM jobs j JOIN users u ON u.id = user_id WHERE j.id = coalesce($1,"
        "  (SELECT lead_id FROM groups WHERE id = $2),"
        "  (SELECT job_id FROM fetches f JOIN attempts ON attempt_id = attempt WHERE f.id = $3))",
        ID(key.job), ID(key.group), ID(key.fetch));

    return db_row(tx, query, &job_access_schema, job, err);
}

int store_direct_views(struct tx *tx, int64_t job_id, struct attempt_views *attempts,
                       struct error *err)
{
    struct query query = QUERY(
        "SELECT cluster, scheduler_id, submitted_at AS created_at, ended_at,"
        " run->>'folder' AS folder, NULL AS reason, NULL AS cause, NULL AS dropped, NULL AS rival,"
        " NULL AS cost, NULL AS cost_unit, NULL AS folder_state, NULL AS folder_gone_at,"
        " NULL AS folder_kept_until, NULL AS children,"
        " coalesce(run->>'partition', '?') AS offer, run->>'account' AS account, state,"
        " 0 AS gate_s, (SELECT coalesce(round(sum(gpu_ms) / 3.6), 0) FROM uses WHERE job_id = $1)"
        "  AS gpu_hours, (SELECT json_agg(r) FROM (SELECT rank() OVER earlier - 1 AS number,"
        "  run->'nodes' AS node, run->'started_at' AS started_at, run->'ended_at' AS ended_at"
        "  FROM direct_runs d WHERE job_id = $1 AND run->>'started_at' IS NOT NULL"
        "  WINDOW earlier AS (ORDER BY d.submitted_at, number)) r) AS runs"
        " FROM jobs, LATERAL (SELECT run FROM direct_runs d WHERE job_id = $1"
        "  ORDER BY d.submitted_at DESC, number DESC LIMIT 1) latest WHERE id = $1",
        INT(job_id));

    return db_rows(tx, query, &attempt_view_schema, attempts, err);
}

int store_attempt_views(struct tx *tx, int64_t job_id, struct attempt_views *attempts,
                        struct error *err)
{
    /* The attempts in which the job had a seat, the job's own rivals, and the attempts that it was
     * charged for. */
    struct query query = QUERY(
        "SELECT a.cluster, offer->>'name' AS offer, scheduler_id, reason, rival, t.created_at,"
        " s.cause, coalesce(folder_state, 'there') AS folder_state, folder_gone_at,"
        " CASE WHEN folder_state = 'there' AND t.folder ~ " JOB_FOLDER " THEN t.ended_at"
        "  + nullif((survey->>'keep_s')::bigint, 0) * interval '1 second' END AS folder_kept_until,"
        " (SELECT jsonb_agg(c) FROM jsonb_array_elements(children) c"
        "  WHERE (c->>'seat')::bigint = s.number) AS children,"
        " coalesce(s.folder, t.folder) AS folder, coalesce(t.ended_at, s.ended_at) AS ended_at,"
        " CASE WHEN s.outcome <> 'none' THEN s.outcome WHEN stage = 'ended' THEN t.outcome"
        "  ELSE stage END AS state, shape->'terms'->'dropped' AS dropped, gate_ms * 1000 AS gate_s,"
        " coalesce(shape->'terms'->>'account', offer->>'account', offer->>'default_account')"
        "  AS account,"
        " (SELECT json_agg(r ORDER BY number) FROM (SELECT number, node, started_at,"
        "  least(ended_at, s.ended_at) AS ended_at FROM runs WHERE attempt = attempt_id"
        "  AND started_at <= coalesce(s.ended_at, started_at)) r) AS runs,"
        " coalesce(round(gpu_ms / 3.6), 0) AS gpu_hours, unit AS cost_unit,"
        " CASE WHEN l.id IS NOT NULL THEN coalesce(amount, 0) END AS cost"
        " FROM attempts t JOIN agents a ON a.id = agent_id"
        " LEFT JOIN seats s ON s.attempt = attempt_id AND s.job_id = $1"
        " LEFT JOIN allocations l ON l.id = allocation_id, LATERAL (SELECT sum(gpu_ms) AS gpu_ms,"
        "  sum(amount) AS amount FROM uses WHERE job_id = $1 AND attempt = attempt_id) used"
        " WHERE attempt_id IN (SELECT attempt FROM seats WHERE job_id = $1"
        "  UNION SELECT attempt FROM uses WHERE job_id = $1"
        "  UNION SELECT attempt_id FROM attempts WHERE job_id = $1 AND group_id IS NULL)"
        " ORDER BY t.created_at, rival, t.ended_at",
        INT(job_id));

    return db_rows(tx, query, &attempt_view_schema, attempts, err);
}

int store_log_segments(struct tx *tx, int64_t job_id, struct log_segments *segments,
                       struct error *err)
{
    struct query query =
        QUERY("SELECT key, size FROM seats s JOIN attempts ON attempt_id = attempt JOIN blobs"
              " ON key = " SEAT_LOG " WHERE s.job_id = $1 ORDER BY created_at",
              INT(job_id));

    return db_rows(tx, query, &log_segment_schema, segments, err);
}
