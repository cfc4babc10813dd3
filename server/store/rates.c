#include "store/rates.h"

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
    struct stated_rates_list profiles;

    if (db_rows(tx, set, &rate_schema, rates, err) < 0
        || db_rows(tx, stated, &stated_rates_schema, &profiles, err) < 0)
        return -1;
    stated_rates_add(tx->arena, rates, profiles);
    return 0;
}

int store_rates_keep(struct tx *tx, const struct stated_rates *kept, struct error *err)
{
    struct query keep = QUERY("INSERT INTO kept_rates SELECT $1, id, $3 FROM users WHERE name = $2"
                              " ON CONFLICT DO NOTHING",
                              TEXT(kept->cluster), TEXT(kept->stated_by),
                              TEXT(list_write(tx->arena, &full_rate_schema, &kept->rates)));

    return db_queue(tx, keep, err);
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
