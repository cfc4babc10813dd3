#include "store/reruns.h"

#include "berth/base/limits.h"

/* The pairs are found by grouping. The new rows have no statistics yet, so a join might be planned
 * as a nested loop. */
int store_reruns_add(struct tx *tx, int64_t user_id, struct reference of,
                     const struct created_jobs *made, struct error *err)
{
    struct query add =
        QUERY("WITH pairs AS (SELECT min(id) AS earlier, max(id) AS later FROM jobs"
              "  WHERE id = $4 OR group_id = $5 OR (id = $2 OR group_id = $3) AND user_id = $1"
              "   AND state = ANY ('{" BAD_STATES "}') GROUP BY task, label HAVING count(*) = 2)"
              " INSERT INTO reruns TABLE pairs"
              "  UNION ALL SELECT job_id, later FROM pairs JOIN reruns ON redone_by = earlier"
              " ON CONFLICT (job_id) DO UPDATE SET redone_by = excluded.redone_by"
              " WHERE (SELECT state FROM jobs WHERE id = reruns.redone_by) <> 'succeeded'",
              INT(user_id), ID(of.job), ID(of.group), INT(made->ids.items[0]), ID(made->group_id));

    return db_exec(tx, add, err);
}

int store_ids_with_reruns(struct tx *tx, struct reference of, int64_t before, int64_t limit,
                          struct texts *ids, struct error *err)
{
    struct query query =
        QUERY("WITH named AS (SELECT id FROM jobs WHERE id = $1"
              "  UNION ALL SELECT id FROM jobs WHERE group_id = $2),"
              " page AS (SELECT id FROM (TABLE named UNION SELECT redone_by FROM reruns"
              "  WHERE job_id IN (TABLE named)) both_kinds"
              "  WHERE $3::bigint IS NULL OR id < $3 ORDER BY id DESC LIMIT $4)"
              " SELECT id FROM (SELECT id, sum(octet_length(summary)) OVER (ORDER BY id DESC"
              "  ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS earlier_bytes FROM page"
              "  LEFT JOIN LATERAL (SELECT summary FROM job_metrics WHERE job_id = id LIMIT 1) m"
              "  ON true) sized"
              " WHERE coalesce(earlier_bytes, 0) < $5::bigint ORDER BY id DESC",
              ID(of.job), ID(of.group), ID(before), INT(limit), INT(LIMIT_CHUNK));

    if (db_texts(tx, query, ids, err) < 0)
        return -1;
    if (ids->count == 0 && !before)
        return store_reference_unknown(of, err);
    return 0;
}
