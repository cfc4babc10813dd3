#include "store/job_writes.h"

#include "store/job_sets.h"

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
        " pinned_cluster = $12, pinned_folder = $13, cluster = $14, scheduler_id = $15,"
        " gpu_model = $16, allocation_id = $17, detail = $18, advice = $19, outgrown_gb = $20,"
        " blocked = $21, peak_mem_mib = $22, cpu_efficiency = $23,"
        " request_class = CASE WHEN $2 = 'waiting' AND $5::text IS NULL THEN request_class END,"
        " idle_since = CASE $2 WHEN 'running' THEN idle_since END WHERE id = $1",
        INT(job->id), TEXT(job_state_names[job->state]), TEXT(job->reason), INT(job->exit_code),
        TEXT(job->permit), TEXT(job->cancelled_by), TIME(job->started_at), TIME(job->ended_at),
        BOOL(job->pooled), INT(job->retries), INT(job->resumes), TEXT(job->pinned_cluster),
        TEXT(job->pinned_folder), TEXT(job->cluster), TEXT(job->scheduler_id), TEXT(job->gpu_model),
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
        "INSERT INTO attempts (attempt_id, job_id, group_id, agent_id, offer, shape, rival,"
        " exclusive, expected_now, allocation_id, hourly_price, created_at, stage, outcome, want,"
        " handed_over, held, charged, used_ms, tariff)"
        " VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12,"
        " 'assigned', 'none', 'run', false, 0, 0, 0, $13)",
        TEXT(attempt->attempt_id), INT(set->job_id), ID(set->group_id), INT(attempt->agent_id),
        TEXT(record_write(tx->arena, &offer_schema, &attempt->offer)),
        TEXT(record_write(tx->arena, &shape_schema, &attempt->shape)), BOOL(attempt->rival),
        BOOL(attempt->exclusive), BOOL(attempt->expected_now), ID(attempt->allocation_id),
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
        TIME(attempt->ended_at), TEXT(list_write(tx->arena, &child_schema, &attempt->children)),
        TEXT(attempt->shape.site_options.any_of.count > 1
                 ? record_write(tx->arena, &offer_schema, &attempt->offer)
                 : NULL),
        ID(attempt->time_s), INT(attempt->charged_gpu_ms),
        TEXT(list_write(tx->arena, &scheduler_record_schema, &attempt->records)));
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

/* A held job leaves its request class. Only a class's oldest job is placed, so a held job would
 * keep the others waiting. */
int store_hold(struct tx *tx, struct reference id, bool held, struct error *err)
{
    struct query hold = QUERY("UPDATE jobs SET held = $3, request_class = NULL"
                              " WHERE (id = $1 OR group_id = $2) AND ended_at IS NULL",
                              ID(id.job), ID(id.group), BOOL(held));

    return db_exec(tx, hold, err);
}

int store_task_unpool(struct tx *tx, int64_t job_id, const struct policy *own, int64_t awaits,
                      const char *reason, struct error *err)
{
    struct query unpool = QUERY(
        "UPDATE jobs SET pooled = false, blocked = true, task_policy = $2, awaits = $3,"
        " reason = $4 WHERE id = $1",
        INT(job_id), TEXT(record_write(tx->arena, &policy_schema, own)), ID(awaits), TEXT(reason));

    return db_queue(tx, unpool, err);
}

int store_input_listing_begin(struct tx *tx, const struct job_set *set, struct error *err)
{
    struct query note = QUERY("UPDATE jobs SET listed_try = retries + resumes WHERE id = $1"
                              " AND listed_try IS DISTINCT FROM retries + resumes",
                              INT(set->job_id));

    return db_exec(tx, note, err);
}

int store_job_set_unblock(struct tx *tx, const struct job_set *set, const char *cluster,
                          const char *pinned_folder, bool in_place, struct error *err)
{
    struct query unblock =
        QUERY("UPDATE jobs SET blocked = false, pinned_cluster = coalesce($3, pinned_cluster),"
              " pinned_folder = coalesce($4, pinned_folder),"
              " in_place = in_place OR $6, inputs = $5 WHERE id = $1 OR group_id = $2",
              INT(set->job_id), ID(set->group_id), TEXT(pinned_folder ? cluster : NULL),
              TEXT(pinned_folder), TEXT(record_write(tx->arena, &input_sizes_schema, &set->inputs)),
              BOOL(in_place));

    return db_exec(tx, unblock, err);
}

int store_idleness_put(struct tx *tx, struct run_key key, int64_t idle_s, struct error *err)
{
    struct query put = QUERY(
        "UPDATE jobs SET idle_since = now() - $4 * interval '1 second' WHERE id = $1"
        " AND permit = $2 AND state = 'running' AND (idle_since IS NULL) <> ($4::bigint IS NULL)"
        " AND EXISTS (SELECT FROM runs WHERE attempt = $2 AND number = $3 AND ended_at IS NULL)",
        INT(key.job_id), TEXT(key.attempt_id), INT(key.run), INT(idle_s > 0 ? idle_s : NONE));

    return db_exec(tx, put, err);
}

int store_direct_job_save(struct tx *tx, int64_t job_id, const struct direct_job_state *job,
                          int64_t allocation_id, struct error *err)
{
    struct query save = QUERY(
        "UPDATE jobs SET state = $2, reason = $3, exit_code = $4, resources = $5,"
        " gpu_model = coalesce($6, gpu_model), allocation_id = coalesce($7, allocation_id),"
        " submitted_at = $8, started_at = $9, ended_at = $10 WHERE id = $1",
        INT(job_id), TEXT(job_state_names[job->state]), TEXT(job->reason), INT(job->exit_code),
        TEXT(record_write(tx->arena, &resources_schema, &job->resources)), TEXT(job->gpu_model),
        ID(allocation_id), TIME(job->submitted_at), TIME(job->started_at), TIME(job->ended_at));

    return db_queue(tx, save, err);
}

int store_direct_job_give(struct tx *tx, int64_t job_id, int64_t user_id, struct error *err)
{
    return db_exec(
        tx, QUERY("UPDATE jobs SET user_id = $2 WHERE id = $1", INT(job_id), INT(user_id)), err);
}
