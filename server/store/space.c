#include "store/space.h"

#include "store/folders.h"
#include "store/orders.h"

/* In SQL, the seats "s" in which the jobs "j" ran in a folder of their own that still exists. */
#define FOLDERS                                                                                    \
    "jobs j JOIN seats s ON s.job_id = j.id AND NOT in_place AND folder_state = 'there'"           \
    " JOIN attempts t ON attempt_id = s.attempt AND stage = 'ended'"                               \
    " AND EXISTS (SELECT FROM runs WHERE attempt = attempt_id)"

static const char *array_or_null(struct arena *arena, const struct texts *ids)
{
    return ids ? db_array(arena, *ids) : NULL;
}

int store_jobs_to_clean(struct tx *tx, int64_t user_id, const struct cleaning *cleaning,
                        struct references references, struct texts *job_ids, struct error *err)
{
    struct texts jobs = { 0 }, groups = { 0 };

    FOR_EACH (id, references) {
        LIST_ADD(tx->arena, jobs, format_integer(tx->arena, id->job));
        LIST_ADD(tx->arena, groups, format_integer(tx->arena, id->group));
    }

    /* A folder also stays if an unfinished job runs in it, as by --chdir. */
    struct query query =
        QUERY("SELECT id FROM jobs j WHERE user_id = $1 AND origin = 'berth'"
              " AND ended_at < coalesce($4::timestamptz, 'infinity')"
              " AND (cardinality($2::bigint[]) = 0 OR id = ANY ($2) OR group_id = ANY ($3))"
              " AND ($5::jsonb = '[]' OR $5 ? cluster) AND id NOT IN (TABLE needed_jobs)"
              " AND id NOT IN (SELECT job_id FROM seats WHERE attempt IN"
              "  (SELECT substring(coalesce(pinned_folder, chdir) FROM " JOB_FOLDER ")"
              "   FROM jobs WHERE ended_at IS NULL))",
              INT(user_id), TEXT(db_array(tx->arena, jobs)), TEXT(db_array(tx->arena, groups)),
              TIME(cleaning->ended_before), TEXT(texts_write(tx->arena, cleaning->clusters)));

    return db_texts(tx, query, job_ids, err);
}

/* Sums, for each cluster, the job folders ("f") and the requests about caches and cleaning ("c") of
 * its agents, and their copies of data sets ("d"). A job that was resumed in the same folder counts
 * that folder once. Of a colleague's agent, only the copies of the member's own sets count. The
 * needless test `kind <> 'results'` lets PostgreSQL use a partial index. */
int store_space_on_clusters(struct tx *tx, int64_t user_id, const struct texts *only,
                            struct space_views *views, struct error *err)
{
    struct query query = QUERY(
        "WITH folders AS (SELECT agent_id, j.id, max(written_bytes) AS bytes FROM " FOLDERS
        "  WHERE user_id = $1 AND ($2::bigint[] IS NULL OR j.id = ANY ($2))"
        "  GROUP BY agent_id, j.id, coalesce(s.folder, t.folder)),"
        " used AS (SELECT DISTINCT agent_id FROM jobs j JOIN attempts ON job_id = j.id"
        "  WHERE user_id = $1),"
        " asked AS (SELECT f.id, f.kind, result, agent_id FROM fetches f"
        "  JOIN attempts ON attempt_id = attempt JOIN jobs j ON j.id = job_id WHERE user_id = $1"
        "  AND f.kind <> 'results' AND f.kind IN ('clean', 'cache_size', 'cache_clean'))"
        " SELECT cluster, bool_or(online(a)) AS online, sum(jobs) AS jobs, sum(bytes) AS bytes,"
        " sum(unmeasured) AS unmeasured, sum(pending) AS pending, sum(cache_bytes) AS cache_bytes,"
        " sum(data_bytes) AS data_bytes, NULL AS quota"
        " FROM used JOIN agents a ON a.id = agent_id AND NOT revoked,"
        " LATERAL (SELECT count(DISTINCT id) AS jobs, sum(bytes) AS bytes,"
        "  count(*) - count(bytes) AS unmeasured FROM folders WHERE agent_id = a.id) f,"
        " LATERAL (SELECT count(*) - count(result) AS pending,"
        "  (array_agg((result->>'bytes')::bigint ORDER BY id DESC)"
        "  FILTER (WHERE kind <> 'clean' AND result IS NOT NULL))[1] AS cache_bytes"
        "  FROM asked WHERE agent_id = a.id) c,"
        " LATERAL (SELECT sum(present) AS data_bytes FROM"
        "  (SELECT max(bytes - coalesce(missing_bytes, bytes)) AS present FROM data_copies"
        "   JOIN data_versions USING (tree) JOIN data_sets s ON s.id = set_id"
        "   WHERE agent_id = a.id AND $1 IN (a.owner_id, s.user_id) GROUP BY tree) copies) d"
        " GROUP BY cluster ORDER BY cluster",
        INT(user_id), TEXT(array_or_null(tx->arena, only)));

    return db_rows(tx, query, &space_view_schema, views, err);
}

int store_space_at_server(struct tx *tx, int64_t user_id, const struct texts *only,
                          struct space_view *view, struct error *err)
{
    struct query query = QUERY(
        "WITH chosen AS (SELECT id, tree_id, snapshot FROM jobs WHERE user_id = $1"
        "  AND origin = 'berth' AND ended_at IS NOT NULL"
        "  AND ($2::bigint[] IS NULL OR id = ANY ($2))),"
        " files AS (SELECT id, tree_id, snapshot AS archive FROM chosen"
        "  UNION ALL SELECT c.id, f.tree_id, archive FROM chosen c JOIN seats s ON job_id = c.id"
        "  JOIN fetches f ON (f.attempt, seat) = (s.attempt, number) AND kind = 'results')"
        " SELECT NULL AS cluster, NULL AS cache_bytes, NULL AS quota, 0 AS unmeasured,"
        " 0 AS data_bytes, 0 AS pending, true AS online, (SELECT count(DISTINCT id) FROM files"
        "  WHERE tree_id IS NOT NULL OR archive IS NOT NULL) AS jobs,"
        " CASE WHEN $2 IS NULL THEN (SELECT bytes FROM stored WHERE user_id = $1)"
        " ELSE (SELECT coalesce(sum(stored), 0) FROM pieces WHERE id IN"
        "   (SELECT unnest(pieces) FROM trees WHERE id IN (SELECT tree_id FROM files)))"
        "  + (SELECT coalesce(sum(size), 0) FROM blobs WHERE key IN (SELECT archive FROM files))"
        " END AS bytes",
        INT(user_id), TEXT(array_or_null(tx->arena, only)));

    return db_row(tx, query, &space_view_schema, view, err);
}

int store_folders_clean(struct tx *tx, struct texts job_ids, struct error *err)
{
    struct query ask =
        QUERY("WITH asked AS (INSERT INTO fetches (attempt, seat, patterns, kind)"
              "  SELECT attempt_id, number, '[]', 'clean' FROM " FOLDERS
              " WHERE j.id = ANY ($1) RETURNING attempt)"
              " SELECT DISTINCT agent_id FROM asked JOIN attempts ON attempt_id = attempt",
              TEXT(db_array(tx->arena, job_ids)));

    return store_orders_changed_by(tx, ask, err);
}

/* Every fetch must belong to a seat, so this uses the first seat of the member's latest attempt on
 * each agent. */
int store_caches_ask(struct tx *tx, int64_t user_id, struct texts clusters, enum fetch_kind kind,
                     struct error *err)
{
    struct query ask = QUERY(
        "WITH asked AS (INSERT INTO fetches (attempt, seat, patterns, kind)"
        "  SELECT DISTINCT ON (agent_id) attempt_id, 0, '[]', $3 FROM jobs j"
        "  JOIN attempts t ON t.job_id = j.id JOIN seats ON attempt = attempt_id AND number = 0"
        "  JOIN agents a ON a.id = agent_id AND online(a)"
        "  WHERE user_id = $1 AND ($2::jsonb = '[]' OR $2 ? a.cluster)"
        "  ORDER BY agent_id, t.created_at DESC RETURNING attempt)"
        " SELECT agent_id FROM asked JOIN attempts ON attempt_id = attempt",
        INT(user_id), TEXT(texts_write(tx->arena, clusters)), TEXT(fetch_kind_names[kind]));

    return store_orders_changed_by(tx, ask, err);
}
