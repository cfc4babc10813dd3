#include "store/jobs.h"

#include <inttypes.h>

#include "store/blobs.h"
#include "store/specs.h"
#include "store/vault.h"

#define RECORD struct dependency_state
static const struct schema dependency_state_schema =
    SCHEMA(FIELD(id), ENUM_FIELD(state, job_state_names));
#undef RECORD

#define RECORD struct last_seat
static const struct schema last_seat_schema =
    SCHEMA(FIELD(attempt_id), FIELD(number), FIELD(agent_id), FIELD(user_id), FIELD(lead_id),
           FIELD(has_run), FIELD(has_left), FIELD(cluster), FIELD(folder), FIELD(scheduler_id),
           FIELD(node), RECORD_FIELD(survey, survey_schema));
#undef RECORD

#define RECORD struct agent_attempt
static const struct schema agent_attempt_schema =
    SCHEMA(FIELD(job_id), FIELD(snapshot), FIELD(credential_archive), FIELD(tree_id));
#undef RECORD

/* The lowest index of a group's tasks; NONE for a single job. */
static int64_t first_task(const struct series *series)
{
    int64_t first = NONE;

    FOR_EACH (index, series->task_indices)
        first = first == NONE ? *index : MIN(first, *index);
    return first;
}

static int add_rows(struct tx *tx, const struct caller *sender, const struct series *series,
                    struct submitted with, struct created_jobs *made, struct error *err)
{
    struct arena *arena = tx->arena;
    const struct spec *spec = series->spec;
    struct needs needs = spec_needs(arena, spec);
    struct query insert = QUERY(
        "INSERT INTO jobs (user_id, group_id, pooled, task, label, name, spec, project, tags,"
        " resources, clusters, snapshot, needs, patterns, policy, blocked,"
        " private, command, request_class, chdir, lineage, leads, start, in_place, tree_id,"
        " code_bytes, code_files, code_time_ns, held, signer)"
        " SELECT $1, $2::bigint, $2 IS NOT NULL, task, label, name, $4, $5, $6, $7, $8, $9, $10,"
        " $11, $12, $13, $14, command, $15, $16, $17, coalesce(task = $22, false),"
        " $18, $16::text IS NOT NULL, $19, coalesce(bytes, 0), coalesce(files, 0),"
        " coalesce(newest_ns, 0), $20, $21"
        " FROM json_to_recordset($3) AS t " SPEC_ROW
        " LEFT JOIN trees ON trees.id = $19 ORDER BY task RETURNING id",
        INT(sender->user_id), ID(made->group_id), TEXT(spec_rows(arena, series)),
        BYTES(made->group_id ? (struct bytes){ 0 } : with.sent), TEXT(spec->project),
        TEXT(texts_write(arena, spec->tags)),
        TEXT(record_write(arena, &resources_schema, &spec->resources)),
        TEXT(texts_write(arena, spec->clusters)), TEXT(blob_of_archive(arena, spec->snapshot)),
        TEXT(record_write(arena, &needs_schema, &needs)), TEXT(texts_write(arena, spec->fetch)),
        TEXT(record_write(arena, &policy_schema, &spec->policy)), BOOL(policy_waits(&spec->policy)),
        BOOL(spec->private), TEXT(made->group_id ? NULL : with.request_class), TEXT(spec->chdir),
        TEXT(sender->lineage), TEXT(spec->start), ID(with.tree_id), BOOL(spec->policy.hold),
        TEXT(with.signer), INT(first_task(series)));
    struct texts ids;

    if (db_texts(tx, insert, &ids, err) < 0)
        return -1;
    FOR_EACH (id, ids)
        read_integer(*id, list_append(arena, &made->ids, NULL, sizeof(int64_t)));
    return 0;
}

int store_jobs_add(struct tx *tx, const struct caller *sender, const struct spec *spec,
                   struct submitted with, struct created_jobs *made, struct error *err)
{
    struct series series;

    *made = (struct created_jobs){ 0 };
    if (series_read(tx->arena, spec, &series, err) < 0)
        return -1;
    if (series.task_indices.count == 0)
        return add_rows(tx, sender, &series, with, made, err);

    struct query group = QUERY("INSERT INTO groups (user_id, name, spec, pack, at_once)"
                               " VALUES ($1, $2, $3, $4, $5) RETURNING id",
                               INT(sender->user_id), TEXT(spec->name), BYTES(with.sent),
                               INT(MAX(1, spec->tasks.pack)), INT(series.at_once));

    if (db_int(tx, group, &made->group_id, err) < 0
        || add_rows(tx, sender, &series, with, made, err) < 0)
        return -1;
    return db_exec(tx,
                   QUERY("UPDATE groups SET lead_id = $2 WHERE id = $1", INT(made->group_id),
                         INT(made->ids.items[0])),
                   err);
}

int store_job_unknown(int64_t id, struct error *err)
{
    return fail(err, ERROR_NOT_FOUND, "there is no job %" PRId64 "; see `berth history`", id);
}

int store_group_unknown(int64_t id, struct error *err)
{
    return fail(err, ERROR_NOT_FOUND, "there is no group g%" PRId64 "; see `berth ls`", id);
}

int store_reference_unknown(struct reference id, struct error *err)
{
    return id.group ? store_group_unknown(id.group, err) : store_job_unknown(id.job, err);
}

int store_secrets_add(struct tx *tx, int64_t job_id, const struct secrets *secrets,
                      struct error *err)
{
    const char *json = record_write(tx->arena, &secrets_schema, secrets), *stored;

    if (vault_encrypt(tx, VAULT_SECRETS, job_id, bytes_of(json), &stored, err) < 0)
        return -1;
    return db_exec(
        tx, QUERY("INSERT INTO secrets VALUES ($1, $2)", INT(job_id), BYTES(bytes_of(stored))),
        err);
}

int store_secrets_read(struct tx *tx, int64_t job_id, struct bytes *secrets, struct error *err)
{
    const char *stored = "";
    int64_t lead_id;

    if (db_int(tx, QUERY("SELECT " LEAD_OF_JOB, INT(job_id)), &lead_id, err) < 0
        || db_text(tx,
                   QUERY("SELECT convert_from(data, 'UTF8') FROM secrets WHERE job_id = $1",
                         INT(lead_id)),
                   &stored, err)
               < 0)
        return -1;
    *secrets =
        bytes_of(text_or(vault_decrypt(tx, VAULT_SECRETS, lead_id, text_or(stored, "")), ""));
    return 0;
}

int store_secrets_erase(struct tx *tx, int64_t job_id, struct error *err)
{
    struct query erase = QUERY("DELETE FROM secrets WHERE job_id = " LEAD_OF_JOB " AND NOT EXISTS"
                               " (SELECT FROM jobs WHERE state IN ('waiting', 'queued', 'running')"
                               "  AND group_id = (SELECT group_id FROM jobs WHERE id = $1))",
                               INT(job_id));

    return db_queue(tx, erase, err);
}

int store_dependency_state(struct tx *tx, struct reference of, struct dependency_state *progress,
                           struct error *err)
{
    struct query job = QUERY("SELECT id, state FROM jobs WHERE id = $1", INT(of.job));
    struct query group = QUERY(
        "SELECT id, state"
        " FROM unnest('{failed,lost,timeout,cancelled,running,queued,waiting,succeeded}'::text[])"
        "  WITH ORDINALITY AS s (state, rank),"
        " LATERAL (SELECT id FROM jobs WHERE group_id = $1 AND state = s.state"
        "  ORDER BY id LIMIT 1) j ORDER BY rank LIMIT 1",
        INT(of.group));
    int found = db_row(tx, of.group ? group : job, &dependency_state_schema, progress, err);

    if (found == 0)
        return store_reference_unknown(of, err);
    return found;
}

int store_last_seat(struct tx *tx, int64_t job_id, struct last_seat *seat, struct error *err)
{
    struct query query = QUERY(
        "SELECT j.user_id, l.* FROM jobs j LEFT JOIN LATERAL"
        " (SELECT attempt_id, s.number, agent_id,"
        "  t.job_id AS lead_id, r.number IS NOT NULL AS has_run, s.outcome <> 'none' AS has_left,"
        "  cluster, coalesce(s.folder, t.folder) AS folder, scheduler_id, node, survey"
        "  FROM seats s JOIN attempts t ON attempt_id = s.attempt JOIN agents a ON a.id = agent_id"
        "  LEFT JOIN runs r ON r.attempt = attempt_id WHERE s.job_id = j.id"
        "  AND (r.number IS NOT NULL OR s.outcome = 'none')"
        "  ORDER BY r.started_at DESC NULLS LAST LIMIT 1) l ON true WHERE j.id = $1",
        INT(job_id));
    int found = db_row(tx, query, &last_seat_schema, seat, err);

    return found == 0 ? store_job_unknown(job_id, err) : found;
}

int store_agent_attempt_find(struct tx *tx, int64_t agent_id, const char *attempt_id,
                             struct agent_attempt *attempt, struct error *err)
{
    struct query query =
        QUERY("SELECT t.job_id, tree_id, snapshot, archive AS credential_archive FROM attempts t"
              " JOIN jobs j ON j.id = t.job_id LEFT JOIN groups g ON g.id = j.group_id"
              " LEFT JOIN sealed_specs s ON s.job_id = coalesce(lead_id, j.id)"
              " WHERE attempt_id = $1 AND agent_id = $2 AND stage <> 'ended'",
              TEXT(attempt_id), INT(agent_id));
    int found = db_row(tx, query, &agent_attempt_schema, attempt, err);

    return found == 0 ? fail(err, ERROR_NOT_FOUND, "this agent has no such attempt under way")
                      : found;
}

int store_seat_job(struct tx *tx, const char *attempt_id, int64_t seat, int64_t *job_id,
                   struct error *err)
{
    struct query query =
        QUERY("SELECT job_id FROM seats JOIN jobs ON id = job_id WHERE attempt = $1"
              " AND number = $2 AND outcome = 'none' AND purged_at IS NULL",
              TEXT(attempt_id), INT(seat));
    int found = db_int(tx, query, job_id, err);

    return found == 0 ? fail(err, ERROR_NOT_FOUND, "no job is in that seat") : found;
}
