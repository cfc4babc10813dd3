#include "store/usage.h"

/* In SQL, a sum of milliseconds in millionths of an hour, which are 3.6 ms each. */
#define HOURS(milliseconds) "coalesce(round(sum(" milliseconds ") / 3.6), 0)"

int store_usage(struct tx *tx, const struct usage_filter *filter, struct usages *usages,
                struct error *err)
{
    const struct report_scope *scope = &filter->scope;

    /* Sums in three steps: by id, then by name and unit, then by name. So names are joined and
     * folded to lower case only once the rows are few. */
    // clang-format off
    struct query query = QUERY(
        "WITH sums AS (SELECT CASE $1 WHEN 'user' THEN user_id END AS user_id, allocation_id,"
        "  CASE $1 WHEN 'project' THEN project WHEN 'cluster' THEN cluster"
        "   WHEN 'gpu' THEN gpu_model WHEN 'month' THEN to_char(starts, 'YYYY-MM') END AS label,"
        "  sum(gpu_ms) AS gpu_ms, sum(idle_gpu_ms) AS idle_gpu_ms, sum(amount) AS amount"
        "  FROM usage_between(coalesce($2::timestamptz, '-infinity'),"
        "   coalesce($3::timestamptz, 'infinity'))"
        "  WHERE user_id = coalesce($4, user_id) AND cluster = coalesce($5, cluster)"
        "  AND allocation_id = coalesce($7, allocation_id)"
        "  AND ($6::text IS NULL OR lower(project) = lower($6)) GROUP BY 1, 2, 3),"
        " by_unit AS (SELECT min(key COLLATE \"C\") AS key, unit,"
        "  sum(gpu_ms) AS gpu_ms, sum(idle_gpu_ms) AS idle_gpu_ms, sum(amount) AS amount"
        "  FROM sums LEFT JOIN users u ON u.id = user_id"
        "  LEFT JOIN allocations a ON a.id = allocation_id,"
        "  nullif(coalesce(u.name, label), '') key GROUP BY lower(key), unit"
        "  HAVING sum(gpu_ms) <> 0 OR sum(amount) <> 0)"
        " SELECT min(key) AS key, " HOURS("gpu_ms") " AS gpu_hours,"
        " " HOURS("idle_gpu_ms") " AS idle_gpu_hours,"
        " json_agg(json_build_object('unit', unit, 'amount', least(amount / 1e6, 1e12))"
        "  ORDER BY unit) FILTER (WHERE unit IS NOT NULL) AS costs"
        " FROM by_unit GROUP BY lower(key)"
        " ORDER BY CASE WHEN $1 <> 'month' THEN -sum(gpu_ms) END, lower(key)",
        TEXT(grouping_names[filter->by]), TIME(scope->since),
        TIME(scope->until ? scope->until + 1 : 0), ID(filter->user_id), TEXT(scope->cluster),
        TEXT(filter->project), ID(scope->allocation_id));
    // clang-format on

    return db_rows(tx, query, &usage_schema, usages, err);
}

/* An attempt with its job set. There can be thousands, so a row has no JSON to parse. */
struct live_row {
    bool starts_set;
    const char *user, *project;
    bool has_ended, has_jobs;
    int64_t pack, free_tasks;
    int64_t gpus, asked_s, expected_gpus, expected_cpus; /* of its shape */
    int64_t time_s, used_ms;
};

#define RECORD struct live_row
static const struct schema live_row_schema =
    SCHEMA(FIELD(starts_set), FIELD(user), FIELD(project), FIELD(has_ended), FIELD(has_jobs),
           FIELD(pack), FIELD(free_tasks), FIELD(gpus), FIELD(asked_s), FIELD(expected_gpus),
           FIELD(expected_cpus), FIELD(time_s), FIELD(used_ms));
#undef RECORD

int store_live_sets(struct tx *tx, struct live_sets *sets, struct error *err)
{
    struct query query = QUERY(
        "SELECT starts_set, u.name AS user, project, has_ended, has_jobs, pack, time_s, used_ms,"
        " shape->>'gpus' AS gpus, shape->>'time_s' AS asked_s,"
        " shape#>>'{expected,gpus}' AS expected_gpus, shape#>>'{expected,cpus}' AS expected_cpus,"
        " CASE WHEN starts_set AND g.id IS NOT NULL THEN (SELECT count(*) FROM (SELECT FROM jobs"
        "  WHERE group_id = g.id AND pooled AND state = 'waiting' AND permit IS NULL"
        "  LIMIT attempts * pack) tasks) END AS free_tasks"
        " FROM (SELECT job_id, t.group_id, user_id, project, shape, time_s, used_ms,"
        "  j.ended_at IS NOT NULL AS has_ended, t.group_id IS NOT NULL AND EXISTS"
        "   (SELECT FROM seats s JOIN jobs k ON k.id = s.job_id"
        "    WHERE attempt = attempt_id AND k.ended_at IS NULL) AS has_jobs,"
        "  row_number() OVER same_set = 1 AS starts_set, count(*) OVER same_set AS attempts"
        "  FROM attempts t JOIN jobs j ON j.id = job_id WHERE stage <> 'ended' AND EXISTS"
        "   (SELECT FROM budgets b"
        "    WHERE b.user_id = j.user_id OR lower(b.project) = lower(j.project))"
        "  WINDOW same_set AS (PARTITION BY job_id, t.group_id)) live"
        " JOIN users u ON u.id = live.user_id LEFT JOIN groups g ON g.id = live.group_id"
        " ORDER BY job_id, group_id, starts_set DESC");
    struct {
        LIST_OF(struct live_row);
    } rows;

    *sets = (struct live_sets){ 0 };
    if (db_rows(tx, query, &live_row_schema, &rows, err) < 0)
        return -1;
    FOR_EACH (row, rows) {
        struct shape shape = { .gpus = row->gpus,
                               .time_s = row->asked_s,
                               .expected = { row->expected_gpus, row->expected_cpus } };

        if (row->starts_set)
            LIST_ADD(tx->arena, *sets,
                     { row->user, row->project, row->has_ended, row->pack, row->free_tasks });
        struct live_set *set = LIST_LAST(*sets);

        LIST_ADD(tx->arena, set->attempts, { shape, row->time_s, row->used_ms, row->has_jobs });
    }
    return 0;
}

int store_budget_list(struct tx *tx, struct budgets *budgets, struct error *err)
{
    // clang-format off
    struct query query = QUERY(
        "SELECT u.name AS user, project, per, gpu_hours, used, 0 AS held,"
        " gpu_hours - used AS available FROM budgets b LEFT JOIN users u ON u.id = user_id,"
        " LATERAL (SELECT " HOURS("gpu_ms") " AS used FROM usage_totals t WHERE span = 'month'"
        "  AND (t.user_id = b.user_id OR lower(t.project) = lower(b.project))"
        "  AND starts >= CASE per WHEN 'month' THEN date_trunc('month', now()) ELSE 'epoch' END) t"
        " ORDER BY u.name, project, per");
    // clang-format on

    return db_rows(tx, query, &budget_schema, budgets, err);
}

int store_budget_remove(struct tx *tx, int64_t user_id, const struct budget *budget,
                        struct error *err)
{
    struct query remove =
        QUERY("DELETE FROM budgets WHERE (user_id = $1 OR lower(project) = lower($2)) AND per = $3",
              ID(user_id), TEXT(budget->project), TEXT(period_names[budget->per]));

    return db_lock(tx, err) < 0 ? -1 : db_exec(tx, remove, err);
}

int store_budget_put(struct tx *tx, int64_t user_id, const struct budget *budget, struct error *err)
{
    struct query add =
        QUERY("INSERT INTO budgets VALUES ($1, $2, $3, $4)", ID(user_id), TEXT(budget->project),
              TEXT(period_names[budget->per]), INT(budget->gpu_hours));

    return store_budget_remove(tx, user_id, budget, err) < 0 ? -1 : db_exec(tx, add, err);
}
