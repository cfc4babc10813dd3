/* A single job is loaded whole, with its attempts. A group can have very many tasks, so only the
 * part that the next decision needs is loaded: the attempts that have not started or that ended
 * without running, the attempt that an event is about, the tasks in their seats, and the next free
 * tasks. The other tasks are only counted. */
#include "store/job_sets.h"

#include "store/data_sets.h"
#include "store/jobs.h"

/* Enough of a group's free tasks are loaded to fill this many attempts. */
#define ATTEMPTS_AHEAD 64

/* In SQL, the struct restore_block of the job "j": why a restore keeps it from getting a permit. */
#define RESTORE_BLOCK                                                                              \
    "jsonb_build_object('spec_is_lost', recovered, 'awaited_clusters',"                            \
    " (SELECT jsonb_agg(DISTINCT cluster) FROM jobs_awaiting_replay"                               \
    "  WHERE job_id = j.id AND state <> 'given_up'))"                                              \
    " || coalesce((SELECT jsonb_build_object('given_up_by', settled_by,"                           \
    "  'given_up_cluster', cluster) FROM jobs_awaiting_replay"                                     \
    "  WHERE job_id = j.id AND state = 'given_up' LIMIT 1), '{}')"
/* In SQL, the columns of struct job_set that say what the job "j" asks for. */
#define REQUEST                                                                                    \
    "j.user_id, u.name AS user, project, resources, clusters, needs, policy, signer, in_place,"    \
    " code_bytes, inputs, pinned_cluster, task_policy, updated_at, blocked, held,"                 \
    " (policy->>'begin_at')::timestamptz > now() AS too_early, " RESTORE_BLOCK " AS restore"
#define JOBS                                                                                       \
    "SELECT id, group_id, state, " JOB_REASON " AS reason,"                                        \
    " exit_code, permit, cancelled_by, started_at, ended_at,"                                      \
    " pooled, retries, resumes, pinned_cluster, pinned_folder, cluster, scheduler_id, gpu_model,"  \
    " allocation_id, detail, advice, outgrown_gb, blocked, peak_mem_mib, cpu_efficiency"           \
    " FROM jobs j"
#define ATTEMPTS                                                                                   \
    "SELECT t.*, cluster, online(a), (SELECT json_agg(r ORDER BY number) FROM"                     \
    "  (SELECT number, node, milliseconds(started_at) AS started_ms,"                              \
    "   milliseconds(ended_at) AS ended_ms FROM runs WHERE attempt = attempt_id) r) AS runs,"      \
    " (SELECT json_agg(s ORDER BY number) FROM (SELECT number, job_id, stop, folder, outcome,"     \
    "   milliseconds(ended_at) AS ended_ms, cause"                                                 \
    "   FROM seats WHERE attempt = attempt_id) s) AS seats"                                        \
    " FROM attempts t JOIN agents a ON a.id = agent_id"
#define OLDEST_FIRST " ORDER BY t.created_at, t.rival, t.ended_at, attempt_id"

static int load_request(struct tx *tx, struct query query, struct job_set *set, struct error *err)
{
    int found = db_row(tx, query, &job_set_schema, set, err);

    set->blocked |= set->held || set->too_early || job_set_is_blocked_by_restore(set);
    return found > 0 && store_data_needs(tx, set, err) < 0 ? -1 : found;
}

/* For a single job, or a task that has left its group's pool. The set of such a task includes the
 * ended attempts in which the task had a seat while it was pooled. */
static int load_single(struct tx *tx, int64_t id, struct job_set *set, struct error *err)
{
    struct query request =
        QUERY("SELECT j.id AS job_id, 0 AS group_id, 0 AS pack, 0 AS at_once,"
              " NULL AS reason, outgrown_gb, " REQUEST " FROM jobs j JOIN users u ON u.id = user_id"
              " WHERE j.id = $1",
              INT(id));
    struct query attempts =
        QUERY(ATTEMPTS " WHERE attempt_id IN (SELECT attempt_id FROM attempts WHERE job_id = $1"
                       "  AND group_id IS NULL UNION SELECT attempt FROM seats WHERE job_id = $1)"
                       " AND (group_id IS NULL OR stage = 'ended')" OLDEST_FIRST,
              INT(id));

    if (load_request(tx, request, set, err) < 0
        || db_rows(tx, QUERY(JOBS " WHERE id = $1", INT(id)), &job_schema, &set->jobs, err) < 0)
        return -1;
    return db_rows(tx, attempts, &attempt_schema, &set->attempts, err);
}

/* Loads the attempt ATTEMPT_ID, the group's open attempts (running ones only if WHOLE), and up to
 * 400 attempts that ended without running, so that placement avoids their offers. Such an attempt
 * is left out once a later attempt of the group has succeeded on the same offer. */
static int load_group_attempts(struct tx *tx, const char *attempt_id, bool whole,
                               struct job_set *set, struct error *err)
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

/* Loads the task JOB_ID, the tasks in the loaded attempts' seats, and the next free tasks. Counts
 * the other unfinished tasks that are not free. */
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

/* Always includes the job JOB_ID and the attempt ATTEMPT_ID, unless they are 0 and NULL. */
static int load_group(struct tx *tx, int64_t id, int64_t job_id, const char *attempt_id, bool whole,
                      struct job_set *set, struct error *err)
{
    /* All pooled tasks ask for the same, so any one of them gives the request. */
    struct query request =
        QUERY("SELECT lead_id AS job_id, g.id AS group_id, pack, at_once, g.reason,"
              " 0 AS outgrown_gb, " REQUEST
              " FROM groups g JOIN users u ON u.id = g.user_id JOIN jobs j ON j.id = coalesce("
              "  (SELECT id FROM jobs WHERE group_id = $1 AND pooled"
              "   AND state IN ('waiting', 'queued') ORDER BY id LIMIT 1), lead_id)"
              " WHERE g.id = $1",
              INT(id));
    int found = load_request(tx, request, set, err);

    if (found <= 0)
        return found < 0 ? -1 : store_group_unknown(id, err);
    return load_group_attempts(tx, attempt_id, whole, set, err) < 0
               ? -1
               : load_tasks(tx, job_id, set, err);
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

int store_job_set_of(struct tx *tx, struct reference what, struct job_set *set, struct error *err)
{
    return what.group ? store_job_set_of_group(tx, what.group, false, set, err)
                      : store_job_set_of_job(tx, what.job, set, err);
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
