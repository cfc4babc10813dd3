#include "store/direct.h"

#include "berth/base/limits.h"
#include "store/ledger.h"

#define RECORDS                                                                                    \
    "SELECT run, job_id, user_id, agent_id, listings, charged_s, r.allocation_id, tariff"          \
    " FROM direct_runs r JOIN jobs j ON j.id = job_id"

/* A stored run with the same scheduler id and name belongs to the same job only if the scheduler
 * marked the earlier run as interrupted, or the later as restarted. Otherwise the scheduler has
 * reused the id. */
int store_direct_find(struct tx *tx, const char *cluster, const struct scheduler_record *run,
                      struct direct_record *record, struct error *err)
{
    struct query same =
        QUERY(RECORDS " WHERE (r.cluster, r.scheduler_id, r.submitted_at, number)"
                      " = ($1, $2, $3, $4)",
              TEXT(cluster), TEXT(run->id), TIME(run->submitted_at), INT(run->number));
    struct query other_run =
        QUERY(RECORDS " WHERE r.cluster = $1 AND r.scheduler_id = $2 AND run->>'name' = $5"
                      " AND CASE WHEN (r.submitted_at, number) < ($3, $4)"
                      "  THEN $6 OR (run->'interrupted')::boolean"
                      "  ELSE $7 OR (run->'restarted')::boolean END"
                      " ORDER BY abs(extract(epoch FROM r.submitted_at - $3)) LIMIT 1",
              TEXT(cluster), TEXT(run->id), TIME(run->submitted_at), INT(run->number),
              TEXT(run->name), BOOL(run->restarted), BOOL(run->interrupted));
    int found = db_row(tx, same, &direct_record_schema, record, err);

    if (found != 0)
        return found;
    if (db_row(tx, other_run, &direct_record_schema, record, err) < 0)
        return -1;
    *record = (struct direct_record){ .job_id = record->job_id, .user_id = record->user_id };
    return 0;
}

#define RECORD struct run_owner
static const struct schema run_owner_schema =
    SCHEMA(FIELD(attempt_id), FIELD(takes_record), LIST_FIELD(records, scheduler_record_schema));
#undef RECORD

#define OWNERS                                                                                     \
    "SELECT attempt_id, records, records IS NOT NULL AND owner_id = $2 AS takes_record"            \
    " FROM attempts JOIN agents a ON a.id = agent_id WHERE cluster = $1"

/* A renamed job must match the attempt by both scheduler id and folder. The id alone is not enough,
 * since the scheduler may have reused it. Nor is the folder, since a job that the script itself
 * submitted has the same folder. A job that runs in place has no attempt's folder, so its time of
 * submission must match instead. */
int store_run_owner(struct tx *tx, const char *cluster, int64_t user_id,
                    const struct scheduler_record *run, int64_t skew_ms, struct run_owner *owner,
                    struct error *err)
{
    struct query named =
        QUERY(OWNERS " AND attempt_id = $3", TEXT(cluster), INT(user_id), TEXT(run->attempt_id));
    struct query renamed =
        QUERY(OWNERS " AND scheduler_id = $3 AND (strpos($4, attempt_id) > 0"
                     " OR (SELECT in_place FROM jobs WHERE id = job_id) AND $5::timestamptz"
                     "  BETWEEN attempts.created_at - interval '2 minutes'"
                     "  AND coalesce(attempts.ended_at, now()) + interval '2 minutes') LIMIT 1",
              TEXT(cluster), INT(user_id), TEXT(run->id), TEXT(run->folder),
              TIME(run->submitted_at + skew_ms));

    return db_row(tx, run->attempt_id ? named : renamed, &run_owner_schema, owner, err);
}

int store_direct_job_add(struct tx *tx, const char *cluster, struct direct_record *record,
                         struct error *err)
{
    struct query insert = QUERY(
        "INSERT INTO jobs (origin, user_id, name, cluster, scheduler_id, state, tags, resources,"
        " clusters) VALUES ('direct', $1, $2, $3, $4, 'queued', '[]', '{}', '[]') RETURNING id",
        INT(record->user_id), TEXT(record->run.name), TEXT(cluster), TEXT(record->run.id));

    return db_int(tx, insert, &record->job_id, err);
}

int store_direct_save(struct tx *tx, const char *cluster, const struct direct_record *record,
                      struct error *err)
{
    const struct scheduler_record *run = &record->run;
    struct query save = QUERY(
        "INSERT INTO direct_runs VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)"
        " ON CONFLICT (cluster, scheduler_id, submitted_at, number)"
        " DO UPDATE SET agent_id = $6, run = $7, charged_s = $8, listings = $9,"
        " allocation_id = $10, tariff = $11",
        TEXT(cluster), TEXT(run->id), TIME(run->submitted_at), INT(run->number),
        INT(record->job_id), INT(record->agent_id),
        TEXT(record_write(tx->arena, &scheduler_record_schema, run)), INT(record->charged_s),
        INT(job_state_is_final(run->state) ? NONE : record->listings), ID(record->allocation_id),
        TEXT(record->allocation_id ? record_write(tx->arena, &tariff_schema, &record->tariff)
                                   : NULL));

    return db_exec(tx, save, err);
}

int store_direct_runs(struct tx *tx, int64_t job_id, struct direct_records *records,
                      struct error *err)
{
    struct query query =
        QUERY(RECORDS " WHERE job_id = $1 ORDER BY r.submitted_at, number", INT(job_id));

    return db_rows(tx, query, &direct_record_schema, records, err);
}

int store_direct_charge(struct tx *tx, const char *cluster, const struct direct_record *record,
                        const struct direct_charge *charge, struct error *err)
{
    struct use use = charge->use;
    struct entry entry = { ENTRY_CHARGE,   use.allocation_id,    use.amount,      record->user_id,
                           record->job_id, .note = charge->note, .when = use.when };

    use.job_id = record->job_id;
    use.cluster = cluster;
    if (store_use_add(tx, &use, err) < 0)
        return -1;
    return use.amount != 0 ? store_entry_add(tx, &entry, err) : 0;
}

int store_direct_missing(struct tx *tx, int64_t agent_id, int64_t most_missed,
                         struct direct_records *records, struct error *err)
{
    struct query count = QUERY("UPDATE direct_runs SET listings = listings + 1"
                               " WHERE agent_id = $1 AND listings IS NOT NULL",
                               INT(agent_id));
    struct query missing =
        QUERY(RECORDS " WHERE agent_id = $1 AND listings > $2", INT(agent_id), INT(most_missed));

    return db_exec(tx, count, err) < 0 ? -1
                                       : db_rows(tx, missing, &direct_record_schema, records, err);
}

int store_direct_uncovered(struct tx *tx, const struct allocation *allocation,
                           struct direct_records *records, struct error *err)
{
    struct query resume = QUERY(
        "INSERT INTO back_charges AS b VALUES ($1, $2, 0) ON CONFLICT (allocation_id) DO UPDATE"
        " SET starts = $2, job_id = CASE WHEN b.starts = $2 THEN b.job_id ELSE 0 END"
        " RETURNING job_id",
        INT(allocation->id), TIME(allocation->first_starts));
    int64_t after;

    if (db_int(tx, resume, &after, err) < 0)
        return -1;
    struct query next = QUERY(
        "WITH next AS (SELECT id FROM jobs WHERE id > $2 AND origin = 'direct' AND cluster = $3"
        "  AND allocation_id IS NULL AND (ended_at IS NULL OR ended_at > $4) ORDER BY id LIMIT $5),"
        " done AS (UPDATE back_charges SET job_id = (SELECT CASE count(*) WHEN $5 THEN max(id)"
        "   ELSE (SELECT coalesce(max(id), 0) FROM jobs) END FROM next)"
        "  WHERE allocation_id = $1) " RECORDS " WHERE j.id IN (TABLE next)",
        INT(allocation->id), INT(after), TEXT(allocation->cluster), TIME(allocation->first_starts),
        INT(LIMIT_PAGE));

    return db_rows(tx, next, &direct_record_schema, records, err);
}

int store_import_extend(struct tx *tx, int64_t agent_id, const struct import *import,
                        struct period *read, struct error *err)
{
    struct query forget = QUERY("DELETE FROM imports WHERE agent_id = $1 AND folders <> $2",
                                INT(agent_id), TEXT(import->folders));
    struct query extend = QUERY(
        "INSERT INTO imports AS i VALUES ($1, $2, $3, $4) ON CONFLICT (agent_id)"
        " DO UPDATE SET since = least(i.since, $3), until = greatest(i.until, $4)",
        INT(agent_id), TEXT(import->folders), TIME(import->read.since), TIME(import->read.until));

    if (db_exec(tx, forget, err) < 0 || (import->read.since && db_exec(tx, extend, err) < 0))
        return -1;
    return db_row(tx, QUERY("SELECT since, until FROM imports WHERE agent_id = $1", INT(agent_id)),
                  &period_schema, read, err);
}
