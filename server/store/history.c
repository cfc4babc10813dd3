#include "store/history.h"

#include "store/jobs.h"

/* Only the holder of the permit has run, so its figures are the job's. */
#define JOB_VIEWS                                                                                  \
    "SELECT j.id, 'g' || group_id AS group, j.name, u.name AS user, project, tags, state, origin," \
    " resources, j.reason, exit_code, submitted_at, started_at, j.ended_at, a.cluster,"            \
    " scheduler_id, coalesce(resources->>'gpus', '0') AS gpus,"                                    \
    " CASE WHEN resources ? 'gpus' THEN offer->>'gpu' END AS gpu_model,"                           \
    " coalesce(round((shape->>'gpus')::numeric * used_ms / 3.6), 0) AS gpu_hours,"                 \
    " CASE WHEN allocation_id IS NOT NULL THEN charged END AS cost, unit AS cost_unit,"            \
    " j.ended_at IS NULL AND a.id IS NOT NULL AND NOT online(a) AS stale"                          \
    " FROM jobs j JOIN users u ON u.id = user_id LEFT JOIN attempts t ON token = permit"           \
    " LEFT JOIN agents a ON a.id = agent_id LEFT JOIN allocations l ON l.id = allocation_id"

#define RECORD struct job_log
static const struct schema job_log_schema =
    SCHEMA(ENUM_FIELD(state, job_state_names), FIELD(token));
#undef RECORD

int store_history(struct tx *tx, const struct job_filter *filter, struct job_views *jobs,
                  struct error *err)
{
    const char *states =
        filter->states.count > 0 ? texts_join(tx->arena, filter->states, ",") : NULL;
    struct query query = QUERY(
        JOB_VIEWS " WHERE j.id < $1 AND ($2::bigint IS NULL OR user_id = $2)"
                  " AND ($3::text IS NULL OR a.cluster = $3) AND ($4::text IS NULL OR project = $4)"
                  " AND ($5::text IS NULL OR state = ANY (string_to_array($5, ',')))"
                  " AND ($6::timestamptz IS NULL OR submitted_at >= $6)"
                  " AND ($7::timestamptz IS NULL OR submitted_at <= $7)"
                  " AND ($8::timestamptz IS NULL OR j.ended_at IS NULL OR j.ended_at >= $8)"
                  " AND ($9::text IS NULL OR strpos(lower(concat_ws(E'\\n', j.name, project,"
                  "      translate(tags::text, '[\"],', ''))), lower($9)) > 0)"
                  " ORDER BY j.id DESC LIMIT $10",
        INT(filter->before ? filter->before : INT64_MAX), ID(filter->user_id),
        TEXT(filter->cluster), TEXT(filter->project), TEXT(states), TIME(filter->since),
        TIME(filter->until), TIME(filter->alive_since), TEXT(filter->text), INT(filter->limit));

    return db_rows(tx, query, &job_view_schema, jobs, err);
}

int store_job_view(struct tx *tx, int64_t id, struct job_view *job, struct error *err)
{
    int found =
        db_row(tx, QUERY(JOB_VIEWS " WHERE j.id = $1", INT(id)), &job_view_schema, job, err);

    return found == 0 ? store_job_unknown(id, err) : found;
}

int store_attempt_views(struct tx *tx, int64_t job_id, struct attempt_views *attempts,
                        struct error *err)
{
    struct query query =
        QUERY("SELECT cluster, offer->>'name' AS offer, scheduler_id, reason, folder, t.created_at,"
              " ended_at, CASE stage WHEN 'ended' THEN outcome ELSE stage END AS state,"
              " shape->'terms'->'dropped' AS dropped,"
              " (SELECT json_agg(r ORDER BY number) FROM runs r WHERE attempt = token) AS runs"
              " FROM attempts t JOIN agents a ON a.id = agent_id WHERE job_id = $1"
              " ORDER BY t.created_at, ended_at",
              INT(job_id));

    return db_rows(tx, query, &attempt_view_schema, attempts, err);
}

int store_job_log(struct tx *tx, int64_t id, struct job_log *log, struct error *err)
{
    int found = db_row(tx, QUERY("SELECT state, permit AS token FROM jobs WHERE id = $1", INT(id)),
                       &job_log_schema, log, err);

    return found == 0 ? store_job_unknown(id, err) : found;
}
