#include "store/job_sets.h"

#include "store/jobs.h"

/* Of a group's free tasks, enough for this many attempts are loaded. */
#define ATTEMPTS_AHEAD 64

#define TOO_EARLY " coalesce((policy->>'begin_at')::timestamptz > now(), false)"
#define REQUEST                                                                                    \
    "j.user_id, u.name AS user, project, resources, clusters, needs, policy, signer,"              \
    " in_place, code_bytes, inputs, home_cluster, hold, loss, task_policy, updated_at, "           \
    "held," TOO_EARLY " AS too_early,"                                                             \
    " blocked OR held OR " TOO_EARLY " OR coalesce(hold, loss) IS NOT NULL AS blocked"
#define JOBS                                                                                       \
    "SELECT id, group_id, state, " JOB_REASON                                                      \
    " AS reason, exit_code, permit, cancelled_by, started_at, ended_at,"                           \
    " pooled, retries, resumes, home_cluster, home, cluster, scheduler_id, gpu_model,"             \
    " allocation_id, detail, advice, outgrown_gb, blocked, peak_mem_mib, cpu_efficiency"           \
    " FROM jobs j"
#define FREE_TASKS " WHERE group_id = $1 AND pooled AND state = 'waiting' AND permit IS NULL"
#define ATTEMPTS                                                                                   \
    "SELECT t.*, cluster, online(a), (SELECT json_agg(r ORDER BY number) FROM"                     \
    "  (SELECT number, node, milliseconds(started_at) AS started_ms,"                              \
    "   milliseconds(ended_at) AS ended_ms FROM runs WHERE attempt = attempt_id) r) AS runs,"      \
    " (SELECT json_agg(s ORDER BY number) FROM (SELECT number, job_id, stop, folder, outcome,"     \
    "   milliseconds(ended_at) AS ended_ms, cause FROM seats WHERE attempt = attempt_id) s) AS "   \
    "seats"                                                                                        \
    " FROM attempts t JOIN agents a ON a.id = agent_id"
#define OLDEST_FIRST " ORDER BY t.created_at, t.rival, t.ended_at, attempt_id"

#define RECORD struct reference
static const struct schema reference_schema = SCHEMA(FIELD(job), FIELD(group));
#undef RECORD

/* A task that has left the line keeps the memory of its attempts there. */
static int load_single(struct tx *tx, int64_t id, struct job_set *set, struct error *err)
{
    struct query request =
        QUERY("SELECT j.id AS job_id, 0 AS group_id, 0 AS pack, 0 AS at_once,"
              " NULL AS reason, outgrown_gb, " REQUEST " FROM jobs j JOIN users u ON u.id = user_id"
              " JOIN holds h ON h.job_id = j.id WHERE j.id = $1",
              INT(id));
    struct query attempts =
        QUERY(ATTEMPTS " WHERE attempt_id IN (SELECT attempt_id FROM attempts WHERE job_id = $1"
                       "  AND group_id IS NULL UNION SELECT attempt FROM seats WHERE job_id = $1)"
                       " AND (group_id IS NULL OR stage = 'ended')" OLDEST_FIRST,
              INT(id));

    if (db_row(tx, request, &job_set_schema, set, err) < 0
        || db_rows(tx, QUERY(JOBS " WHERE id = $1", INT(id)), &job_schema, &set->jobs, err) < 0)
        return -1;
    return db_rows(tx, attempts, &attempt_schema, &set->attempts, err);
}

/* What came to nothing on an offer is forgotten once another of its places has succeeded there. */
static int load_places(struct tx *tx, const char *attempt_id, bool whole, struct job_set *set,
                       struct error *err)
{
    struct query query =
        QUERY(ATTEMPTS
              " WHERE attempt_id IN (SELECT $2::text UNION SELECT attempt_id FROM attempts"
              "  WHERE group_id = $1 AND outcome = 'none' AND (stage <> 'running' OR $3)"
              " UNION (SELECT attempt_id FROM attempts f WHERE group_id = $1"
              "  AND (outcome IN ('declined', 'returned') OR outcome = 'withdrawn' AND exclusive)"
              "  AND NOT EXISTS (SELECT FROM attempts"
              "   WHERE group_id = $1 AND outcome = 'succeeded' AND agent_id = f.agent_id"
              "   AND offer->>'name' = f.offer->>'name' AND ended_at > f.ended_at)"
              "  ORDER BY outcome, ended_at DESC LIMIT 400))" OLDEST_FIRST,
              INT(set->group_id), TEXT(attempt_id), BOOL(whole));

    return db_rows(tx, query, &attempt_schema, &set->attempts, err);
}

static int load_tasks(struct tx *tx, int64_t job_id, struct job_set *set, struct error *err)
{
    struct buf ids = { .arena = tx->arena };
    int64_t group = set->group_id, ahead = ATTEMPTS_AHEAD * set->pack;

    buf_printf(&ids, "{%s", format_integer(tx->arena, job_id));
    FOR_EACH (attempt, set->attempts)
        FOR_EACH (seat, attempt->seats)
            buf_printf(&ids, ",%s", format_integer(tx->arena, seat->job_id));
    buf_printf(&ids, "}");

    struct query tasks = QUERY(JOBS " WHERE pooled AND id = ANY ($2::bigint[] || ARRAY(SELECT id"
                                    " FROM jobs" FREE_TASKS " ORDER BY id LIMIT $3)) ORDER BY id",
                               INT(group), TEXT(buf_text(&ids)), INT(ahead));
    struct query others =
        QUERY("SELECT count(*) FROM (SELECT id, pooled FROM jobs WHERE group_id = $1"
              "  AND state IN ('queued', 'running') UNION ALL SELECT id, pooled FROM jobs"
              "  WHERE group_id = $1 AND state = 'waiting' AND NOT pooled) busy"
              " WHERE NOT (pooled AND id = ANY ($2::bigint[]))",
              INT(group), TEXT(buf_text(&ids)));
    int more = db_exec(
        tx, QUERY("SELECT FROM jobs" FREE_TASKS " OFFSET $2 LIMIT 1", INT(group), INT(ahead)), err);

    set->has_more = more > 0;
    if (more < 0 || db_rows(tx, tasks, &job_schema, &set->jobs, err) < 0)
        return -1;
    return db_int(tx, others, &set->others, err);
}

/* With the job JOB_ID and the attempt TOKEN, unless they are 0 and NULL. */
static int load_group(struct tx *tx, int64_t id, int64_t job_id, const char *attempt_id, bool whole,
                      struct job_set *set, struct error *err)
{
    /* The tasks in line are alike in all of this. */
    struct query request =
        QUERY("SELECT lead_id AS job_id, g.id AS group_id, pack, at_once, g.reason,"
              " 0 AS outgrown_gb, " REQUEST
              " FROM groups g JOIN users u ON u.id = g.user_id JOIN jobs j ON j.id = coalesce("
              "  (SELECT id FROM jobs WHERE group_id = $1 AND pooled"
              "   AND state IN ('waiting', 'queued') ORDER BY id LIMIT 1), lead_id)"
              " JOIN holds h ON h.job_id = j.id WHERE g.id = $1",
              INT(id));
    int found = db_row(tx, request, &job_set_schema, set, err);

    if (found <= 0)
        return found < 0 ? -1 : store_group_unknown(id, err);
    return load_places(tx, attempt_id, whole, set, err) < 0 ? -1 : load_tasks(tx, job_id, set, err);
}

int store_job_set_of_group(struct tx *tx, int64_t group_id, bool whole, struct job_set *set,
                           struct error *err)
{
    return db_lock(tx, err) < 0 ? -1 : load_group(tx, group_id, 0, NULL, whole, set, err);
}

int store_job_set_of_job(struct tx *tx, int64_t job_id, struct job_set *set, struct error *err)
{
    struct job job;

    if (db_lock(tx, err) < 0
        || db_row(tx, QUERY(JOBS " WHERE id = $1", INT(job_id)), &job_schema, &job, err) < 0)
        return -1;
    if (!job.id)
        return store_job_unknown(job_id, err);
    return job.pooled ? load_group(tx, job.group_id, job_id, job.permit, false, set, err)
                      : load_single(tx, job_id, set, err);
}

int store_job_set_of_attempt(struct tx *tx, const char *attempt_id, struct job_set *set,
                             struct error *err)
{
    struct query query =
        QUERY("SELECT job_id AS job, group_id AS group FROM attempts WHERE attempt_id = $1",
              TEXT(attempt_id));
    struct reference owner;

    if (db_lock(tx, err) < 0 || db_row(tx, query, &reference_schema, &owner, err) < 0)
        return -1;
    return owner.group ? load_group(tx, owner.group, 0, attempt_id, false, set, err)
                       : load_single(tx, owner.job, set, err);
}

int store_job_sets_unstarted(struct tx *tx, int64_t user_id, struct references *sets,
                             struct error *err)
{
    struct query query =
        QUERY("SELECT job, \"group\" FROM (SELECT id AS age, user_id, id AS job, 0 AS group"
              "  FROM jobs WHERE state IN ('waiting', 'queued') AND NOT pooled AND origin = 'berth'"
              " UNION ALL SELECT lead_id, user_id, 0, id FROM groups WHERE id IN"
              "  (SELECT group_id FROM jobs WHERE state IN ('waiting', 'queued') AND pooled)) p"
              " WHERE user_id = $1 ORDER BY age, \"group\"",
              INT(user_id));

    return db_rows(tx, query, &reference_schema, sets, err);
}

int store_job_sets_unpooled(struct tx *tx, int64_t group_id, struct references *sets,
                            struct error *err)
{
    struct query query = QUERY("SELECT id AS job, 0 AS group FROM jobs WHERE group_id = $1"
                               " AND NOT pooled AND state IN ('waiting', 'queued', 'running')",
                               INT(group_id));

    return db_rows(tx, query, &reference_schema, sets, err);
}

int store_job_set_unblock(struct tx *tx, const struct job_set *set, const char *cluster,
                          const char *home, bool in_place, struct error *err)
{
    struct query unblock =
        QUERY("UPDATE jobs SET blocked = false, home_cluster = coalesce($3, home_cluster),"
              " home = coalesce($4, home),"
              " in_place = in_place OR $6, inputs = $5 WHERE id = $1 OR group_id = $2",
              INT(set->job_id), ID(set->group_id), TEXT(home ? cluster : NULL), TEXT(home),
              TEXT(record_write(tx->arena, &input_sizes_schema, &set->inputs)), BOOL(in_place));

    return db_exec(tx, unblock, err);
}

int store_group_reason_save(struct tx *tx, const struct job_set *set, struct error *err)
{
    return db_queue(
        tx,
        QUERY("UPDATE groups SET reason = $2 WHERE id = $1", INT(set->group_id), TEXT(set->reason)),
        err);
}

int store_job_save(struct tx *tx, const struct job *job, struct error *err)
{
    struct query save = QUERY(
        "UPDATE jobs SET state = $2, reason = $3, exit_code = $4, permit = $5, cancelled_by = $6,"
        " started_at = $7, ended_at = $8, pooled = $9, retries = $10, resumes = $11,"
        " home_cluster = $12, home = $13, cluster = $14, scheduler_id = $15, gpu_model = $16,"
        " allocation_id = $17, detail = $18, advice = $19, outgrown_gb = $20, blocked = $21,"
        " peak_mem_mib = $22, cpu_efficiency = $23,"
        " request_class = CASE WHEN $2 = 'waiting' AND $5::text IS NULL THEN request_class END,"
        " idle_since = CASE $2 WHEN 'running' THEN idle_since END WHERE id = $1",
        INT(job->id), TEXT(job_state_names[job->state]), TEXT(job->reason), INT(job->exit_code),
        TEXT(job->permit), TEXT(job->cancelled_by), TIME(job->started_at), TIME(job->ended_at),
        BOOL(job->pooled), INT(job->retries), INT(job->resumes), TEXT(job->home_cluster),
        TEXT(job->home), TEXT(job->cluster), TEXT(job->scheduler_id), TEXT(job->gpu_model),
        ID(job->allocation_id), TEXT(job->detail), TEXT(job->advice), INT(job->outgrown_gb),
        BOOL(job->blocked), ID(job->peak_mem_mib),
        INT(job->peak_mem_mib ? job->cpu_efficiency : NONE));

    return db_queue(tx, save, err);
}

int store_free_tasks_end(struct tx *tx, int64_t group_id, const struct job *like, struct error *err)
{
    struct query end = QUERY("WITH ended AS (UPDATE jobs SET state = $2, reason = $3,"
                             " cancelled_by = $4, ended_at = $5" FREE_TASKS " RETURNING id)"
                             " SELECT count(pg_notify('berth', 'job/' || id)) FROM ended",
                             INT(group_id), TEXT(job_state_names[like->state]), TEXT(like->reason),
                             TEXT(like->cancelled_by), TIME(like->ended_at));

    return db_exec(tx, end, err);
}

static int add_attempt(struct tx *tx, const struct job_set *set, const struct attempt *attempt,
                       struct error *err)
{
    struct query add = QUERY(
        "INSERT INTO attempts (attempt_id, job_id, group_id, agent_id, offer, shape, rival, "
        "exclusive,"
        " prompt, allocation_id, hourly_price, created_at, stage, outcome, want, handed_over, held,"
        " charged, used_ms, tariff) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12,"
        " 'assigned', 'none', 'run', false, 0, 0, 0, $13)",
        TEXT(attempt->attempt_id), INT(set->job_id), ID(set->group_id), INT(attempt->agent_id),
        TEXT(record_write(tx->arena, &offer_schema, &attempt->offer)),
        TEXT(record_write(tx->arena, &shape_schema, &attempt->shape)), BOOL(attempt->rival),
        BOOL(attempt->exclusive), BOOL(attempt->prompt), ID(attempt->allocation_id),
        INT(attempt->hourly_price), TIME(attempt->created_at),
        TEXT(attempt->allocation_id ? record_write(tx->arena, &tariff_schema, &attempt->tariff)
                                    : NULL));

    return db_queue(tx, add, err);
}

static int save_run(struct tx *tx, const struct job_set *set, const struct attempt *attempt,
                    const struct run *run, struct error *err)
{
    return db_queue(
        tx,
        QUERY("INSERT INTO runs VALUES ($1, $2, $3, $4, $5, $6)"
              " ON CONFLICT (attempt, job_id, number) DO UPDATE SET node = $4, ended_at = $6",
              TEXT(attempt->attempt_id), INT(run->number), INT(set->job_id), TEXT(run->node),
              TIME(run->started_ms), TIME(run->ended_ms)),
        err);
}

int store_attempt_save(struct tx *tx, const struct job_set *set, const struct attempt *attempt,
                       struct error *err)
{
    struct query save = QUERY(
        "UPDATE attempts SET stage = $2, outcome = $3, want = $4, handed_over = $5, arrived = $6,"
        " scheduler_id = $7, folder = $8, reason = $9, cause = $10, held = $11, charged = $12,"
        " gate_ms = $13, used_ms = $14, ended_at = $15, children = $16,"
        " offer = coalesce($17, offer), time_s = $18, charged_gpu_ms = $19, records = $20"
        " WHERE attempt_id = $1",
        TEXT(attempt->attempt_id), TEXT(stage_names[attempt->stage]),
        TEXT(outcome_names[attempt->outcome]), TEXT(want_names[attempt->want]),
        BOOL(attempt->handed_over), BOOL(attempt->arrived), TEXT(attempt->scheduler_id),
        TEXT(attempt->folder), TEXT(attempt->reason), TEXT(attempt->cause), INT(attempt->held),
        INT(attempt->charged), INT(attempt->gate_ms), INT(attempt->used_ms),
        TIME(attempt->ended_at),
        TEXT(json_write(tx->arena, list_to_json(tx->arena, &child_schema, &attempt->children),
                        JSON_COMPACT)),
        TEXT(attempt->shape.site_options.any_of.count > 1
                 ? record_write(tx->arena, &offer_schema, &attempt->offer)
                 : NULL),
        ID(attempt->time_s), INT(attempt->charged_gpu_ms),
        TEXT(json_write(tx->arena, list_to_json(tx->arena, &direct_run_schema, &attempt->records),
                        JSON_COMPACT)));
    int found = db_exec(tx, save, err);

    if (found < 0
        || (!found && (add_attempt(tx, set, attempt, err) < 0 || db_queue(tx, save, err) < 0)))
        return -1;
    FOR_EACH (run, attempt->runs)
        if (save_run(tx, set, attempt, run, err) < 0)
            return -1;
    return 0;
}

int store_seat_save(struct tx *tx, const struct attempt *attempt, const struct seat *seat,
                    struct error *err)
{
    struct query save = QUERY(
        "INSERT INTO seats VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (attempt, number)"
        " DO UPDATE SET stop = $4, folder = $5, outcome = $6, ended_at = $7, cause = $8",
        TEXT(attempt->attempt_id), INT(seat - attempt->seats.items), INT(seat->job_id),
        BOOL(seat->stop), TEXT(seat->folder), TEXT(outcome_names[seat->outcome]),
        TIME(seat->ended_ms), TEXT(seat->cause));

    return db_queue(tx, save, err);
}
