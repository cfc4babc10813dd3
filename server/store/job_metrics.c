#include "store/job_metrics.h"

#define RECORD struct job_metrics
static const struct schema job_metrics_schema =
    SCHEMA(FIELD(job_id), FIELD(summary), FIELD(skipped), FIELD(is_cut), TIME_FIELD(updated_at),
           FIELD(position), FIELD(overlap));
#undef RECORD

int store_job_metrics_lock(struct tx *tx, int64_t job_id, const char *attempt_id,
                           struct job_metrics *metrics, struct error *err)
{
    struct query lock = QUERY(
        "INSERT INTO job_metrics VALUES ($1) ON CONFLICT (job_id) DO UPDATE SET updated_at = now()"
        " RETURNING *, positions->$2::text->>0 AS position, positions->$2::text->>1 AS overlap",
        INT(job_id), TEXT(attempt_id));

    return db_row(tx, lock, &job_metrics_schema, metrics, err);
}

int store_job_metrics_save(struct tx *tx, const char *attempt_id, const struct job_metrics *metrics,
                           struct error *err)
{
    struct query save = QUERY(
        "UPDATE job_metrics SET summary = $2, skipped = $3, is_cut = $4, updated_at = now(),"
        " positions = jsonb_set(positions, ARRAY[$5], jsonb_build_array($6::bigint, $7::text))"
        " WHERE job_id = $1",
        INT(metrics->job_id), TEXT(metrics->summary), INT(metrics->skipped), BOOL(metrics->is_cut),
        TEXT(attempt_id), INT(metrics->position), TEXT(metrics->overlap));

    return db_queue(tx, save, err);
}

int store_job_metrics(struct tx *tx, struct texts job_ids, struct job_metrics_list *list,
                      struct error *err)
{
    struct query query = QUERY("SELECT *, NULL AS position, NULL AS overlap FROM job_metrics"
                               " WHERE job_id = ANY ($1) ORDER BY job_id DESC",
                               TEXT(db_array(tx->arena, job_ids)));

    return db_rows(tx, query, &job_metrics_schema, list, err);
}

int store_curve_load(struct tx *tx, int64_t job_id, struct curve *curve, struct error *err)
{
    struct query query = QUERY("SELECT curve FROM curves WHERE job_id = $1 AND name = $2",
                               INT(job_id), TEXT(curve->name));
    const char *text;
    int found = db_text(tx, query, &text, err);

    return found > 0 ? curve_read(tx->arena, text, curve, err) : found;
}

int store_curve_save(struct tx *tx, int64_t job_id, const struct curve *curve, struct error *err)
{
    return db_exec(tx,
                   QUERY("INSERT INTO curves VALUES ($1, $2, $3)"
                         " ON CONFLICT (job_id, name) DO UPDATE SET curve = $3",
                         INT(job_id), TEXT(curve->name), TEXT(curve_write(tx->arena, curve))),
                   err);
}

int store_curves_json(struct tx *tx, struct texts job_ids, const char *name, int64_t reader_id,
                      const char **json, struct error *err)
{
    struct query query =
        QUERY("SELECT coalesce(json_agg(json_build_object('id', id, 'curve', curve::json)"
              "  ORDER BY id), '[]') FROM curves c JOIN jobs ON id = job_id"
              " WHERE job_id = ANY ($1) AND c.name = $2 AND (NOT private OR user_id = $3)",
              TEXT(db_array(tx->arena, job_ids)), TEXT(name), INT(reader_id));

    return db_text(tx, query, json, err);
}
