#include "store/spec_writes.h"

#include "store/blobs.h"
#include "store/specs.h"

int store_spec_replace(struct tx *tx, const struct job_status *status, const struct series *series,
                       struct submitted with, struct error *err)
{
    struct arena *arena = tx->arena;
    const struct spec *spec = series->spec;
    struct needs needs = spec_needs(arena, spec);
    struct query replace = QUERY(
        "WITH g AS (UPDATE groups SET spec = $3, name = $4, at_once = $5 WHERE id = $2),"
        " sealed AS (DELETE FROM sealed_specs WHERE job_id = $1),"
        " secret AS (DELETE FROM secrets WHERE job_id = $1),"
        " signed AS (DELETE FROM signatures WHERE job_id = $1)"
        " UPDATE jobs j SET spec = CASE WHEN $2 IS NULL THEN $3::bytea END, name = t.name,"
        " command = t.command, project = $7, tags = $8, resources = $9, clusters = $10, needs = "
        "$11,"
        " patterns = $12, policy = $13, held = held OR $14, private = private OR $15,"
        " signer = $16, request_class = NULL, updated_at = now()"
        " FROM json_to_recordset($6) AS t " SPEC_ROW
        " WHERE (id = $1 OR group_id = $2) AND coalesce(t.task, 0) = coalesce(j.task, 0)",
        INT(status->lead_id), ID(status->group_id), BYTES(with.sent), TEXT(spec->name),
        INT(series->at_once), TEXT(spec_rows(arena, series)), TEXT(spec->project),
        TEXT(texts_write(arena, spec->tags)),
        TEXT(record_write(arena, &resources_schema, &spec->resources)),
        TEXT(texts_write(arena, spec->clusters)), TEXT(record_write(arena, &needs_schema, &needs)),
        TEXT(texts_write(arena, spec->fetch)),
        TEXT(record_write(arena, &policy_schema, &spec->policy)), BOOL(spec->policy.hold),
        BOOL(spec->private), TEXT(with.signer));

    return db_exec(tx, replace, err);
}

int store_followers_hide(struct tx *tx, const struct job_status *status, struct error *err)
{
    struct query hide = QUERY(
        "WITH RECURSIVE hidden AS (SELECT id, group_id FROM jobs WHERE id = $1 OR group_id = $2"
        "  UNION SELECT j.id, j.group_id FROM hidden h JOIN follows f ON f.lead_id = h.id"
        "  JOIN jobs l ON l.id = f.job_id JOIN jobs j ON j.id = l.id OR j.group_id = l.group_id)"
        " UPDATE jobs SET private = true WHERE id IN (SELECT id FROM hidden) AND NOT private",
        INT(status->lead_id), ID(status->group_id));

    return db_exec(tx, hide, err);
}

int store_follows_clear(struct tx *tx, int64_t lead_id, int64_t group_id, bool blocked,
                        struct error *err)
{
    struct query clear = QUERY(
        "WITH links AS (DELETE FROM follows WHERE job_id = $1),"
        " lists AS (DELETE FROM fetches WHERE for_job = $1 OR for_group = $2)"
        " UPDATE jobs SET blocked = $3, listed_try = NULL, inputs = NULL, pinned_folder = NULL,"
        " pinned_cluster = NULL, in_place = chdir IS NOT NULL WHERE id = $1 OR group_id = $2",
        INT(lead_id), ID(group_id), BOOL(blocked));

    return db_exec(tx, clear, err);
}

int store_snapshot_inherit(struct tx *tx, const struct job_set *set, int64_t from,
                           struct error *err)
{
    struct query inherit = QUERY(
        "UPDATE jobs j SET tree_id = f.tree_id, snapshot = f.snapshot, code_bytes = f.code_bytes,"
        " code_files = f.code_files, code_time_ns = f.code_time_ns FROM jobs f"
        " WHERE f.id = $3 AND (j.id = $1 OR j.group_id = $2) AND f.purged_at IS NULL"
        " AND (f.code_files = 0 OR f.tree_id IS NOT NULL)",
        INT(set->job_id), ID(set->group_id), INT(from));

    return db_exec(tx, inherit, err);
}

int store_logs_mark_deleted(struct tx *tx, struct texts keys, struct error *err)
{
    struct query mark =
        QUERY("UPDATE jobs SET log_deleted_at = now() FROM unnest(string_to_array($1, ' ')) key"
              " JOIN seats s ON s.attempt = substr(key, 5, 16) AND key = " SEAT_LOG
              " WHERE id = s.job_id",
              TEXT(texts_join(tx->arena, keys, " ")));

    return keys.count > 0 ? db_exec(tx, mark, err) : 0;
}

/* Fetches of the kind 'outputs' stay: they belong to the later jobs that take those files. */
int store_files_forget(struct tx *tx, struct chosen_jobs jobs, struct error *err)
{
    struct query forget =
        QUERY("WITH f AS (DELETE FROM fetches f USING seats s"
              "  WHERE (f.attempt, f.seat) = (s.attempt, s.number)"
              "  AND job_id IN " CHOSEN " AND kind IN ('results', 'named'))"
              " UPDATE jobs SET snapshot = NULL, tree_id = NULL WHERE id IN " CHOSEN,
              TEXT(jobs.ids), ID(jobs.group));

    return db_exec(tx, forget, err);
}

/* A reason that is a sentence may quote the script or the log, so a reason stays only if it is a
 * cause's code or an exit status. */
int store_jobs_erase(struct tx *tx, struct chosen_jobs jobs, struct error *err)
{
    struct query erase = QUERY(
        "WITH f AS (DELETE FROM fetches WHERE for_job IN " CHOSEN " OR for_group = $2),"
        " t AS (UPDATE attempts SET reason = NULL, children = '[]' WHERE job_id IN " CHOSEN "),"
        " m AS (DELETE FROM job_metrics WHERE job_id IN " CHOSEN "),"
        " s AS (DELETE FROM sealed_specs WHERE job_id IN " CHOSEN "),"
        " n AS (UPDATE signatures SET signature = '{}' WHERE job_id IN " CHOSEN "),"
        " g AS (UPDATE groups SET spec = NULL, reason = NULL WHERE id = $2)"
        " UPDATE jobs SET purged_at = coalesce(purged_at, now()), spec = NULL,"
        " command = NULL, label = NULL, chdir = NULL,"
        " patterns = '[]', detail = NULL, advice = NULL,"
        " reason = substring(reason FROM '^[a-z_]+$|^exit status [0-9]+$') WHERE id IN " CHOSEN,
        TEXT(jobs.ids), ID(jobs.group));

    return db_exec(tx, erase, err);
}
