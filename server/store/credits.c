#include "store/credits.h"

#include "berth/base/clock.h"
#include "berth/base/limits.h"
#include "berth/model/gpu.h"
#include "core/credits/site_balance.h"
#include "store/ledger.h"

/* The rates of one profile. */
struct stated_rates {
    const char *cluster, *stated_by;
    bool kept;
    struct rates rates;
};

#define RECORD struct stated_rates
static const struct schema stated_rates_schema =
    SCHEMA(FIELD(cluster), FIELD(stated_by), FIELD(kept), LIST_FIELD(rates, full_rate_schema));
#undef RECORD

/* "Lately" goes back no further than the allocation, or than its first use if that was earlier. */
static int read_allocations(struct tx *tx, struct allocations *allocations, struct error *err)
{
    int64_t lately = (clock_now() / DAY_MS - FORECAST_DAYS) * DAY_MS;
    struct query query = QUERY(
        "SELECT id, cluster, nullif(account, '') AS account, unit, held, starts, expires,"
        " granted - settled AS granted, spent - settled AS spent, overdraft, renew, renew_amount,"
        " renew_by, renewed_at, least(starts, (SELECT min(p.starts) FROM periods p"
        "  WHERE allocation_id = a.id)) AS first_starts,"
        " (SELECT sum(amount) FROM spending WHERE allocation_id = id AND day >= $1) AS recent,"
        " greatest($1, least(starts, (SELECT min(day) FROM spending WHERE allocation_id = id)))"
        "  AS recent_since"
        " FROM allocations a ORDER BY cluster, a.account",
        TIME(lately));

    return db_rows(tx, query, &allocation_schema, allocations, err);
}

static const struct allocation *first_due(struct allocations allocations)
{
    FOR_EACH (allocation, allocations)
        if (allocation->renew && allocation_has_expired(allocation, clock_now()))
            return allocation;
    return NULL;
}

/* The period is added to the nearest midnight in UTC, so that an allocation which ends with a
 * month, in any time zone from Hawaii's to New Zealand's, goes on ending with one. */
static int renew(struct tx *tx, const struct allocation *allocation, struct error *err)
{
    int64_t starts = MIN(clock_now(), allocation->expires + SECOND_MS);
    struct entry grant = { ENTRY_GRANT,          allocation->id,    allocation->renew_amount,
                           allocation->renew_by, .note = "renewal", .when = { starts, starts } };
    struct query advance =
        QUERY("UPDATE allocations SET starts = $2, expires ="
              " (SELECT midnight + CASE renew WHEN 'month' THEN 1 WHEN 'quarter' THEN 3 ELSE 12 END"
              "   * interval '1 month' + (expires - midnight)"
              "  FROM date_trunc('day', expires + '13:30') midnight) WHERE id = $1",
              INT(allocation->id), TIME(starts));

    if (store_period_close(tx, allocation, allocation->expires, allocation->renew_by, err) < 0
        || store_entry_add(tx, &grant, err) < 0)
        return -1;
    return db_exec(tx, advance, err);
}

static int add_site_balances(struct tx *tx, struct allocations allocations, struct error *err)
{
    struct query query =
        QUERY("SELECT cluster, u.name AS owner, balances, read_at, problem FROM balance_reports"
              " JOIN agents a ON a.id = agent_id JOIN users u ON u.id = owner_id"
              " WHERE NOT revoked AND NOT disabled AND (balances <> '[]' OR problem IS NOT NULL)");
    struct agent_balances_list reports;

    if (db_rows(tx, query, &agent_balances_schema, &reports, err) < 0)
        return -1;
    site_balances_apply(tx->arena, reports, allocations, clock_now());
    FOR_EACH (allocation, allocations) {
        struct query since =
            QUERY("SELECT sum(amount) FROM uses WHERE at > $1 AND allocation_id = $2",
                  TIME(allocation->site_at), INT(allocation->id));

        if (allocation->site_is_fresh && db_int(tx, since, &allocation->site_outdated, err) < 0)
            return -1;
    }
    return 0;
}

int store_allocation_list(struct tx *tx, struct allocations *allocations, struct error *err)
{
    for (;;) {
        if (read_allocations(tx, allocations, err) < 0)
            return -1;
        const struct allocation *due = first_due(*allocations);

        if (!due)
            return allocations->count > 0 ? add_site_balances(tx, *allocations, err) : 0;

        /* Another may renew it while we wait for the lock, so look again once we have it. */
        if ((tx->locked ? renew(tx, due, err) : db_lock(tx, err)) < 0)
            return -1;
    }
}

int store_allocation_put(struct tx *tx, const struct grant *grant, int64_t user_id, int64_t *id,
                         struct error *err)
{
    struct query put = QUERY(
        "INSERT INTO allocations AS a (cluster, account, unit, starts, expires, overdraft, renew,"
        " renew_amount, renew_by) VALUES ($1, coalesce($2, ''), $3, coalesce($4::timestamptz, "
        "$10), $5,"
        " coalesce($6::bigint, 0), nullif($7, 'never'), $8, $9)"
        " ON CONFLICT (cluster, account) DO UPDATE SET unit = $3,"
        " starts = coalesce($4,"
        "  CASE WHEN a.expires <= $10 AND $8::bigint > 0 THEN $10 ELSE a.starts END),"
        " expires = coalesce($5, a.expires), overdraft = coalesce($6, a.overdraft),"
        " renew = nullif(coalesce($7, a.renew), 'never'),"
        " renew_amount = CASE WHEN $7 IS NULL THEN a.renew_amount ELSE $8 END,"
        " renew_by = CASE WHEN $7 IS NULL THEN a.renew_by ELSE $9 END RETURNING id",
        TEXT(grant->cluster), TEXT(grant->account), TEXT(grant->unit), TIME(grant->starts),
        TIME(grant->expires), INT(grant->overdraft), TEXT(grant->renew), INT(grant->amount),
        INT(user_id), TIME(clock_now()));

    return db_lock(tx, err) < 0 ? -1 : db_int(tx, put, id, err);
}

/* Counted back from today's balance. The grant that opened the period counts from its start, even
 * if it was entered later. */
int store_allocation_days(struct tx *tx, int64_t id, struct day_views *days, struct error *err)
{
    struct query query = QUERY(
        "WITH a AS (SELECT * FROM allocations WHERE id = $1),"
        " entries AS (SELECT l.* FROM ledger l, a"
        "  WHERE allocation_id = $1 AND job_id IS NULL AND at >= starts),"
        " changes AS (SELECT date_trunc('day', at) AS day,"
        "  CASE kind WHEN 'grant' THEN amount ELSE 0 END AS granted,"
        "  CASE kind WHEN 'charge' THEN amount ELSE 0 END AS spent FROM entries"
        "  WHERE id > (SELECT coalesce(min(id), 0) FROM entries WHERE kind = 'grant' AND "
        "amount > 0)"
        "  UNION ALL SELECT day, 0, amount FROM spending WHERE allocation_id = $1"
        "  UNION ALL SELECT generate_series(date_trunc('day', least(starts, now())), now(),"
        "   '1 day'), 0, 0 FROM a),"
        " totals AS (SELECT day, coalesce(sum(sum(granted)) OVER later, 0) AS granted_later,"
        "  coalesce(sum(sum(spent)) OVER later, 0) AS spent_later FROM changes GROUP BY day"
        "  WINDOW later AS (ORDER BY day ROWS BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING))"
        " SELECT to_char(day, 'YYYY-MM-DD') AS day, granted - settled - granted_later AS granted,"
        " greatest(0, spent - settled - spent_later) AS spent FROM totals, a"
        " WHERE day >= date_trunc('day', least(starts, now()))"
        " AND day > now() - $2 * interval '1 day' ORDER BY 1",
        INT(id), INT(LIMIT_PAGE));

    return db_rows(tx, query, &day_view_schema, days, err);
}

int store_balance_report_put(struct tx *tx, int64_t agent_id, const struct balance_report *report,
                             struct error *err)
{
    const json_t *figures = list_to_json(tx->arena, &site_balance_schema, &report->figures);
    struct query read =
        QUERY("INSERT INTO balance_reports VALUES ($1, $2, now()) ON CONFLICT (agent_id)"
              " DO UPDATE SET balances = $2, read_at = now(), problem = NULL",
              INT(agent_id), TEXT(json_write(tx->arena, figures, JSON_COMPACT)));
    struct query failed = QUERY("INSERT INTO balance_reports VALUES ($1, '[]', NULL, $2)"
                                " ON CONFLICT (agent_id) DO UPDATE SET problem = $2",
                                INT(agent_id), TEXT(report->problem));

    return db_exec(tx, report->problem ? failed : read, err);
}

#define RATE                                                                                       \
    "cluster, nullif(gpu, '') AS gpu, gpu_hour, cpu_hour, cpu_divisor, gb_hour, node_cpus,"        \
    " combine, whole_nodes, rounding"

int store_rate_list(struct tx *tx, struct rates *rates, struct error *err)
{
    struct query set = QUERY("SELECT " RATE " FROM rates r ORDER BY cluster, r.gpu");
    struct query stated =
        QUERY("SELECT cluster, name AS stated_by, true AS kept, rates"
              " FROM kept_rates JOIN users u ON u.id = user_id"
              " UNION SELECT cluster, name, false, survey->'rates'"
              " FROM agents JOIN users u ON u.id = owner_id LEFT JOIN kept_rates k USING (cluster)"
              " WHERE states_rates AND NOT revoked AND NOT disabled"
              " AND survey->'rates' IS DISTINCT FROM k.rates"
              " ORDER BY cluster, kept DESC, stated_by");
    struct {
        LIST_OF(struct stated_rates);
    } profiles;

    if (db_rows(tx, set, &rate_schema, rates, err) < 0
        || db_rows(tx, stated, &stated_rates_schema, &profiles, err) < 0)
        return -1;
    FOR_EACH (profile, profiles) {
        FOR_EACH (rate, profile->rates) {
            rate->cluster = profile->cluster;
            rate->stated_by = profile->stated_by;
            rate->kept = profile->kept;
            LIST_ADD(tx->arena, *rates, *rate);
        }
    }
    return 0;
}

int store_rate_put(struct tx *tx, struct rate *rate, struct error *err)
{
    struct query put = QUERY(
        "INSERT INTO rates AS r VALUES ($1, coalesce($2, ''), $3, $4, $5, $6, $7, $8, $9, $10)"
        " ON CONFLICT (cluster, gpu) DO UPDATE SET gpu_hour = coalesce($3, r.gpu_hour),"
        " cpu_hour = coalesce($4, r.cpu_hour),"
        " cpu_divisor = CASE WHEN $4 IS NULL THEN r.cpu_divisor ELSE $5 END,"
        " gb_hour = coalesce($6, r.gb_hour), node_cpus = coalesce($7, r.node_cpus),"
        " combine = coalesce($8, r.combine), whole_nodes = coalesce($9, r.whole_nodes),"
        " rounding = coalesce($10, r.rounding) RETURNING " RATE,
        TEXT(rate->cluster), TEXT(rate->gpu), INT(rate->gpu_hour), INT(rate->cpu_hour),
        ID(rate->cpu_divisor), INT(rate->gb_hour), ID(rate->node_cpus), TEXT(rate->combine),
        TEXT(rate->whole_nodes), TEXT(rate->rounding));

    return db_row(tx, put, &rate_schema, rate, err);
}

int store_rate_reset(struct tx *tx, const struct rate_key *key, struct error *err)
{
    struct query reset =
        QUERY("WITH kept AS (DELETE FROM kept_rates WHERE cluster = $1 AND $2::text IS NULL)"
              " DELETE FROM rates WHERE cluster = $1 AND gpu = coalesce($2, gpu)",
              TEXT(key->cluster), TEXT(key->gpu));

    return db_exec(tx, reset, err);
}

int store_rates_respell(struct tx *tx, struct error *err)
{
    struct texts names;

    if (db_texts(tx, QUERY("SELECT DISTINCT gpu FROM rates ORDER BY gpu"), &names, err) < 0)
        return -1;
    FOR_EACH (name, names) {
        const char *model = gpu_model_name(tx->arena, *name);
        struct query rename = QUERY("UPDATE rates r SET gpu = $2 WHERE gpu = $1 AND NOT EXISTS"
                                    " (SELECT FROM rates WHERE cluster = r.cluster AND gpu = $2)",
                                    TEXT(*name), TEXT(model));

        if (!text_equal(model, *name) && db_exec(tx, rename, err) < 0)
            return -1;
    }
    return 0;
}
