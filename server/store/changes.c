#include "store/changes.h"

#include "store/jobs.h"
#include "store/specs.h"

#define RECORD struct job_status
static const struct schema job_status_schema =
    SCHEMA(FIELD(lead_id), FIELD(user_id), FIELD(group_id), FIELD(user), FIELD(has_started),
           FIELD(has_ended), FIELD(is_held), FIELD(is_seated), FIELD(has_task_links),
           FIELD(is_interactive));
#undef RECORD

int store_job_status(struct tx *tx, struct reference id, struct job_status *status,
                     struct error *err)
{
    struct query query = QUERY(
        "SELECT min(j.id) AS lead_id, user_id, group_id, u.name AS user,"
        " bool_or(started_at IS NOT NULL) AS has_started,"
        " bool_and(ended_at IS NOT NULL) AS has_ended,"
        " bool_or(held AND ended_at IS NULL) AS is_held,"
        " bool_or(permit IS NOT NULL AND started_at IS NULL AND ended_at IS NULL) AS is_seated,"
        " bool_or(task_policy IS NOT NULL) AS has_task_links,"
        " bool_or(policy ? 'interactive') AS is_interactive"
        " FROM jobs j JOIN users u ON u.id = user_id WHERE j.id = $1 OR group_id = $2"
        " GROUP BY user_id, group_id, u.name",
        ID(id.job), ID(id.group));
    int found = db_lock(tx, err) < 0 ? -1 : db_row(tx, query, &job_status_schema, status, err);

    if (found == 0)
        return id.group ? store_group_unknown(id.group, err) : store_job_unknown(id.job, err);
    return found;
}

/* A job that has a kind would keep the others of that kind from their turn. */
int store_hold(struct tx *tx, struct reference id, bool held, struct error *err)
{
    struct query hold = QUERY("UPDATE jobs SET held = $3, request_class = NULL"
                              " WHERE (id = $1 OR group_id = $2) AND ended_at IS NULL",
                              ID(id.job), ID(id.group), BOOL(held));

    return db_exec(tx, hold, err);
}

/* A job that takes the files of a private one is private. */
static int hide_followers(struct tx *tx, const struct job_status *status, struct error *err)
{
    struct query hide = QUERY(
        "WITH RECURSIVE hidden AS (SELECT id, group_id FROM jobs WHERE id = $1 OR group_id = $2"
        "  UNION SELECT j.id, j.group_id FROM hidden h JOIN follows f ON f.lead_id = h.id"
        "  JOIN jobs l ON l.id = f.job_id JOIN jobs j ON j.id = l.id OR j.group_id = l.group_id)"
        " UPDATE jobs SET private = true WHERE id IN (SELECT id FROM hidden) AND NOT private",
        INT(status->lead_id), ID(status->group_id));

    return db_exec(tx, hide, err);
}

int store_spec_replace(struct tx *tx, const struct job_status *status, const struct series *series,
                       struct bytes sent, struct error *err)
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
        " command = $7, project = $8, tags = $9, resources = $10, clusters = $11, needs = $12,"
        " patterns = $13, policy = $14, held = held OR $15, private = private OR $16,"
        " signer = NULL, request_class = NULL, updated_at = now()"
        " FROM json_to_recordset($6) AS t (task bigint, label text, name text)"
        " WHERE (id = $1 OR group_id = $2) AND coalesce(t.task, 0) = coalesce(j.task, 0)",
        INT(status->lead_id), ID(status->group_id), BYTES(sent), TEXT(spec->name),
        INT(series->at_once), TEXT(spec_rows(arena, series)), TEXT(spec_command(arena, spec)),
        TEXT(spec->project), TEXT(texts_write(arena, spec->tags)),
        TEXT(record_write(arena, &resources_schema, &spec->resources)),
        TEXT(texts_write(arena, spec->clusters)), TEXT(record_write(arena, &needs_schema, &needs)),
        TEXT(texts_write(arena, spec->fetch)),
        TEXT(record_write(arena, &policy_schema, &spec->policy)), BOOL(spec->policy.hold),
        BOOL(spec->private));

    return db_exec(tx, replace, err) < 0 ? -1 : spec->private ? hide_followers(tx, status, err) : 0;
}
