#include "store/credits.h"

#include "berth/base/clock.h"
#include "berth/base/limits.h"

/* `recent` is what was spent in the last FORECAST_DAYS. `recent_since` is when that window starts.
 * For a younger allocation, the window starts with the allocation's start or its first use,
 * whichever was earlier. */
int store_allocation_list(struct tx *tx, struct allocations *allocations, struct error *err)
{
    int64_t lately = (clock_now() / DAY_MS - FORECAST_DAYS) * DAY_MS;
    struct query query = QUERY(
        "SELECT id, cluster, nullif(account, '') AS account, unit, held, starts, expires,"
        " granted - settled AS granted, spent - settled AS spent, overdraft, renew, renew_amount,"
        " zone, renew_by, renewed_at, least(starts, (SELECT min(p.starts) FROM periods p"
        "  WHERE allocation_id = a.id)) AS first_starts,"
        " (SELECT sum(amount) FROM spending WHERE allocation_id = id AND day >= $1) AS recent,"
        " greatest($1, least(starts, (SELECT min(day) FROM spending WHERE allocation_id = id)))"
        "  AS recent_since"
        " FROM allocations a ORDER BY cluster, a.account",
        TIME(lately));

    return db_rows(tx, query, &allocation_schema, allocations, err);
}

int store_balance_reports(struct tx *tx, struct agent_balances_list *reports, struct error *err)
{
    struct query query =
        QUERY("SELECT cluster, u.name AS owner, balances, read_at, problem FROM balance_reports"
              " JOIN agents a ON a.id = agent_id JOIN users u ON u.id = owner_id"
              " WHERE NOT revoked AND NOT disabled AND (balances <> '[]' OR problem IS NOT NULL)");

    return db_rows(tx, query, &agent_balances_schema, reports, err);
}

int store_spent_since(struct tx *tx, int64_t allocation_id, int64_t since, int64_t *amount,
                      struct error *err)
{
    struct query query = QUERY("SELECT sum(amount) FROM uses WHERE at > $1 AND allocation_id = $2",
                               TIME(since), INT(allocation_id));

    return db_int(tx, query, amount, err);
}

int store_allocation_save(struct tx *tx, struct allocation *allocation, struct error *err)
{
    struct query save = QUERY(
        "INSERT INTO allocations (cluster, account, unit, starts, expires, overdraft, renew,"
        " renew_amount, renew_by, zone)"
        " VALUES ($1, coalesce($2, ''), $3, $4, $5, $6, $7, $8, $9, $10)"
        " ON CONFLICT (cluster, account) DO UPDATE SET unit = $3, starts = $4, expires = $5,"
        " overdraft = $6, renew = $7, renew_amount = $8, renew_by = $9, zone = $10 RETURNING id",
        TEXT(allocation->cluster), TEXT(allocation->account), TEXT(allocation->unit),
        TIME(allocation->starts), TIME(allocation->expires), INT(allocation->overdraft),
        TEXT(allocation->renew), INT(allocation->renew_amount), ID(allocation->renew_by),
        TEXT(allocation->zone));

    return db_int(tx, save, &allocation->id, err);
}

/* A day's totals are today's totals less all later grants and spending. The grant that opened the
 * period is never subtracted, so it counts from the period's start even if it was entered later. */
int store_allocation_days(struct tx *tx, int64_t id, const char *zone, struct day_views *days,
                          struct error *err)
{
    struct query query = QUERY(
        "WITH a AS (SELECT *, (now() AT TIME ZONE $3::text)::date AS today,"
        "  (least(starts, now()) AT TIME ZONE $3)::date AS first_day FROM allocations"
        "  WHERE id = $1),"
        " entries AS (SELECT l.* FROM ledger l, a"
        "  WHERE allocation_id = $1 AND job_id IS NULL AND at >= starts),"
        " changes AS (SELECT (at AT TIME ZONE $3)::date AS day,"
        "  CASE kind WHEN 'grant' THEN amount ELSE 0 END AS granted,"
        "  CASE kind WHEN 'charge' THEN amount ELSE 0 END AS spent FROM entries"
        "  WHERE id > (SELECT coalesce(min(id), 0) FROM entries"
        "   WHERE kind = 'grant' AND amount > 0)"
        "  UNION ALL SELECT (starts AT TIME ZONE $3)::date, 0, amount FROM job_charges"
        "   WHERE allocation_id = $1 AND starts >= (SELECT quarter_hour(starts) FROM a)"
        "  UNION ALL SELECT today - generate_series(0, today - first_day), 0, 0 FROM a),"
        " totals AS (SELECT day, coalesce(sum(sum(granted)) OVER later, 0) AS granted_later,"
        "  coalesce(sum(sum(spent)) OVER later, 0) AS spent_later FROM changes GROUP BY day"
        "  WINDOW later AS (ORDER BY day ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING))"
        " SELECT to_char(day, 'YYYY-MM-DD') AS day, granted - settled - granted_later AS granted,"
        " greatest(0, spent - settled - spent_later) AS spent FROM totals, a"
        " WHERE day >= first_day AND day > today - $2::integer ORDER BY 1",
        INT(id), INT(LIMIT_PAGE), TEXT(zone));

    return db_rows(tx, query, &day_view_schema, days, err);
}

int store_balance_report_put(struct tx *tx, int64_t agent_id, const struct balance_report *report,
                             struct error *err)
{
    struct query read =
        QUERY("INSERT INTO balance_reports VALUES ($1, $2, now()) ON CONFLICT (agent_id)"
              " DO UPDATE SET balances = $2, read_at = now(), problem = NULL",
              INT(agent_id), TEXT(list_write(tx->arena, &site_balance_schema, &report->figures)));
    struct query failed = QUERY("INSERT INTO balance_reports VALUES ($1, '[]', NULL, $2)"
                                " ON CONFLICT (agent_id) DO UPDATE SET problem = $2",
                                INT(agent_id), TEXT(report->problem));

    return db_exec(tx, report->problem ? failed : read, err);
}
