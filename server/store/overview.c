#include "store/overview.h"

/* In SQL, a number that the tasks of one group share, and that no other job has. */
#define SUBMISSION "coalesce(-group_id, id)"

#define RECORD struct used_gpus
static const struct schema used_gpus_schema =
    SCHEMA(FIELD(cluster), FIELD(model), FIELD(memory_gb), FIELD(gpus));
#undef RECORD

int store_count_jobs(struct tx *tx, struct texts states, int64_t *jobs, struct error *err)
{
    struct query query =
        QUERY("SELECT coalesce(sum(jobs), 0) FROM job_counts WHERE state = ANY ($1)",
              TEXT(db_array(tx->arena, states)));

    return db_int(tx, query, jobs, err);
}

int store_used_gpus(struct tx *tx, struct used_gpus_list *used, struct error *err)
{
    struct query query = QUERY(
        "SELECT cluster, model, memory_gb, sum(gpus) AS gpus FROM"
        " (SELECT cluster, offer->>'gpu' AS model, (offer->>'gpu_mem_gb')::bigint AS memory_gb,"
        "  greatest((shape->>'gpus')::bigint, (shape->'expected'->>'gpus')::bigint) AS gpus"
        "  FROM attempts JOIN agents a ON a.id = agent_id WHERE stage = 'running'"
        "  UNION ALL SELECT cluster, gpu_model, 0, (resources->>'gpus')::bigint FROM jobs"
        "  WHERE state = 'running' AND origin = 'direct') running"
        " WHERE gpus > 0 GROUP BY cluster, model, memory_gb ORDER BY memory_gb DESC");

    return db_rows(tx, query, &used_gpus_schema, used, err);
}

int store_active_ids(struct tx *tx, int64_t most, struct texts *ids, struct error *err)
{
    struct query query =
        QUERY("SELECT coalesce((SELECT lead_id FROM groups WHERE id = max(group_id)), max(j.id))"
              " FROM jobs j WHERE ended_at IS NULL GROUP BY " SUBMISSION
              " ORDER BY bool_or(state = 'running') DESC, max(submitted_at) DESC, max(j.id) DESC"
              " LIMIT $1",
              INT(most));

    return db_texts(tx, query, ids, err);
}

int store_last_ended_ids(struct tx *tx, int64_t most, struct texts *ids, struct error *err)
{
    /* Each step goes back in time to the next job whose submission is not in "passed". At the start
     * that has the unfinished groups. */
    struct query query = QUERY(
        "WITH RECURSIVE steps AS (SELECT 0 AS step, NULL::bigint AS id,"
        "  'infinity'::timestamptz AS ended_at, ARRAY(SELECT DISTINCT " SUBMISSION " FROM jobs"
        "   WHERE ended_at IS NULL AND group_id IS NOT NULL) AS passed"
        " UNION ALL SELECT step + 1,"
        "  coalesce((SELECT lead_id FROM groups WHERE id = group_id), j.id),"
        "  j.ended_at, passed || submission FROM steps,"
        "  LATERAL (SELECT id, group_id, ended_at, " SUBMISSION " AS submission FROM jobs"
        "   WHERE ended_at <= steps.ended_at AND " SUBMISSION " <> ALL (passed)"
        "   ORDER BY ended_at DESC, id DESC LIMIT 1) j WHERE step < $1)"
        " SELECT id FROM steps WHERE step > 0 ORDER BY step",
        INT(most));

    return db_texts(tx, query, ids, err);
}
