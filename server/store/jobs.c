#include "store/jobs.h"

#include <inttypes.h>

#include "store/blobs.h"

#define RECORD struct errand
static const struct schema errand_schema = SCHEMA(FIELD(job_id), FIELD(snapshot));
#undef RECORD

int store_job_add(struct tx *tx, int64_t user_id, const struct spec *spec, struct bytes sent,
                  int64_t *id, struct error *err)
{
    struct arena *arena = tx->arena;
    struct query insert =
        QUERY("INSERT INTO jobs (user_id, spec, name, project, tags, resources, clusters, snapshot,"
              " needs, patterns) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10) RETURNING id",
              INT(user_id), BYTES(sent), TEXT(spec->name), TEXT(spec->project),
              TEXT(texts_write(arena, spec->tags)),
              TEXT(record_write(arena, &resources_schema, &spec->resources)),
              TEXT(texts_write(arena, spec->clusters)),
              TEXT(spec->snapshot ? blob_of_archive(arena, spec->snapshot) : NULL),
              TEXT(record_write(arena, &needs_schema, &spec->needs)),
              TEXT(texts_write(arena, spec->fetch)));

    return db_int(tx, insert, id, err);
}

int store_job_unknown(int64_t id, struct error *err)
{
    return fail(err, ERROR_NOT_FOUND, "there is no job %" PRId64 "; see `berth history`", id);
}

int store_job_load(struct tx *tx, int64_t id, struct job *job, struct error *err)
{
    struct query row =
        QUERY("SELECT j.id, user_id, u.name AS user, resources, clusters, needs, state, reason, "
              "exit_code, permit,"
              " cancelled_by, started_at, ended_at FROM jobs j JOIN users u ON u.id = user_id"
              " WHERE j.id = $1",
              INT(id));
    struct query attempts =
        QUERY("SELECT t.*, cluster, (SELECT json_agg(r ORDER BY number) FROM"
              "  (SELECT number, node, milliseconds(started_at) AS started_ms,"
              "   milliseconds(ended_at) AS ended_ms FROM runs WHERE attempt = token) r) AS runs"
              " FROM attempts t JOIN agents a ON a.id = agent_id WHERE job_id = $1"
              " ORDER BY t.created_at, t.ended_at",
              INT(id));

    if (db_lock(tx, err) < 0 || db_row(tx, row, &job_schema, job, err) < 0)
        return -1;
    if (!job->id)
        return store_job_unknown(id, err);
    return db_rows(tx, attempts, &attempt_schema, &job->attempts, err);
}

int store_job_next_unstarted(struct tx *tx, int64_t after, int64_t *id, struct error *err)
{
    struct query query = QUERY(
        "SELECT id FROM jobs WHERE state IN ('waiting', 'queued') AND id > $1 ORDER BY id LIMIT 1",
        INT(after));

    return db_int(tx, query, id, err);
}

int store_job_spec(struct tx *tx, int64_t id, struct bytes *spec, struct error *err)
{
    int found = db_bytes(tx, QUERY("SELECT spec FROM jobs WHERE id = $1", INT(id)), spec, err);

    return found == 0 ? store_job_unknown(id, err) : found;
}

int store_job_save(struct tx *tx, const struct job *job, struct error *err)
{
    return db_exec(tx,
                   QUERY("UPDATE jobs SET state = $2, reason = $3, exit_code = $4, permit = $5,"
                         " cancelled_by = $6, started_at = $7, ended_at = $8 WHERE id = $1",
                         INT(job->id), TEXT(job_state_names[job->state]), TEXT(job->reason),
                         INT(job->exit_code), TEXT(job->permit), TEXT(job->cancelled_by),
                         TIME(job->started_at), TIME(job->ended_at)),
                   err);
}

static int save_run(struct tx *tx, const struct job *job, const struct attempt *attempt,
                    const struct run *run, struct error *err)
{
    return db_exec(
        tx,
        QUERY("INSERT INTO runs VALUES ($1, $2, $3, $4, $5, $6)"
              " ON CONFLICT (attempt, job_id, number) DO UPDATE SET node = $4, ended_at = $6",
              TEXT(attempt->token), INT(run->number), INT(job->id), TEXT(run->node),
              TIME(run->started_ms), TIME(run->ended_ms)),
        err);
}

int store_attempt_save(struct tx *tx, const struct job *job, const struct attempt *attempt,
                       struct error *err)
{
    struct query save = QUERY(
        "INSERT INTO attempts (token, job_id, agent_id, offer, shape, allocation_id, hourly_price,"
        " created_at, stage, outcome, want, handed_over, scheduler_id, folder, reason, held, "
        "charged,"
        " used_ms, ended_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14,"
        " $15, $16, $17, $18, $19) ON CONFLICT (token) DO UPDATE SET stage = $9, outcome = $10,"
        " want = $11, handed_over = $12, scheduler_id = $13, folder = $14, reason = $15, held = "
        "$16,"
        " charged = $17, used_ms = $18, ended_at = $19",
        TEXT(attempt->token), INT(job->id), INT(attempt->agent_id),
        TEXT(record_write(tx->arena, &offer_schema, &attempt->offer)),
        TEXT(record_write(tx->arena, &shape_schema, &attempt->shape)), ID(attempt->allocation_id),
        INT(attempt->hourly_price), TIME(attempt->created_at), TEXT(stage_names[attempt->stage]),
        TEXT(outcome_names[attempt->outcome]), TEXT(want_names[attempt->want]),
        BOOL(attempt->handed_over), TEXT(attempt->scheduler_id), TEXT(attempt->folder),
        TEXT(attempt->reason), INT(attempt->held), INT(attempt->charged), INT(attempt->used_ms),
        TIME(attempt->ended_at));

    if (db_exec(tx, save, err) < 0)
        return -1;
    FOR_EACH (run, attempt->runs)
        if (save_run(tx, job, attempt, run, err) < 0)
            return -1;
    return 0;
}

int store_secrets_add(struct tx *tx, int64_t job_id, struct bytes secrets, struct error *err)
{
    return db_exec(tx, QUERY("INSERT INTO secrets VALUES ($1, $2)", INT(job_id), BYTES(secrets)),
                   err);
}

int store_secrets_read(struct tx *tx, int64_t job_id, struct bytes *secrets, struct error *err)
{
    return db_bytes(tx, QUERY("SELECT data FROM secrets WHERE job_id = $1", INT(job_id)), secrets,
                    err);
}

int store_secrets_erase(struct tx *tx, int64_t job_id, struct error *err)
{
    return db_exec(tx, QUERY("DELETE FROM secrets WHERE job_id = $1", INT(job_id)), err);
}

int store_errand_find(struct tx *tx, int64_t agent_id, const char *token, struct errand *errand,
                      struct error *err)
{
    struct query query = QUERY("SELECT job_id, snapshot FROM attempts JOIN jobs j ON j.id = job_id"
                               " WHERE token = $1 AND agent_id = $2 AND stage <> 'ended'",
                               TEXT(token), INT(agent_id));
    int found = db_row(tx, query, &errand_schema, errand, err);

    return found == 0 ? fail(err, ERROR_NOT_FOUND, "this agent has no such attempt under way")
                      : found;
}
