#include "store/groups.h"

#include "store/jobs.h"

int store_group_view(struct tx *tx, int64_t id, struct group_view *group, struct error *err)
{
    struct query query = QUERY(
        "SELECT 'g' || g.id AS id, g.name, u.name AS user, task_counts(g.id) AS tasks, t.*,"
        " NULL AS state,"
        " CASE WHEN pooled THEN g.reason END AS reason,"
        " (SELECT coalesce(round(sum(gpu_ms) / 3.6), 0) FROM uses JOIN jobs j ON j.id = job_id"
        "  WHERE group_id = $1) AS gpu_hours,"
        " (SELECT coalesce(sum(gate_ms), 0) * 1000 FROM attempts WHERE group_id = $1) AS gate_s"
        " FROM groups g JOIN users u ON u.id = user_id, (SELECT min(submitted_at) AS submitted_at,"
        "  min(started_at) AS started_at, bool_or(pooled AND state = 'waiting') AS pooled,"
        "  bool_or(private) AS private, max(purged_at) AS purged_at,"
        "  bool_or(cancelled_by IS NOT NULL OR state = 'cancelled')"
        "   AND bool_and(cancelled_by IS NOT NULL OR ended_at IS NOT NULL) AS cancelled,"
        "  bool_or(held AND ended_at IS NULL) AS held,"
        "  bool_or(permit IS NOT NULL AND " JOB_IS_STALE ") AS stale,"
        "  CASE WHEN count(ended_at) = count(*) THEN max(ended_at) END AS ended_at,"
        "  json_agg(DISTINCT cluster) FILTER (WHERE cluster IS NOT NULL) AS clusters"
        "  FROM jobs j WHERE group_id = $1) t WHERE g.id = $1",
        INT(id));
    int found = db_row(tx, query, &group_view_schema, group, err);

    group->state = task_counts_state(&group->tasks);
    return found == 0 ? store_group_unknown(id, err) : found;
}

int store_group_is_unfinished(struct tx *tx, int64_t id, struct error *err)
{
    return db_exec(tx,
                   QUERY("SELECT FROM jobs WHERE group_id = $1"
                         " AND state IN ('waiting', 'queued', 'running') LIMIT 1",
                         INT(id)),
                   err);
}
