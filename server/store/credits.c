#include "store/credits.h"

#define ALLOCATION                                                                                 \
    "id, cluster, nullif(account, '') AS account, unit, granted, spent, held, starts, expires"
#define RATE "cluster, nullif(gpu, '') AS gpu, gpu_hour, cpu_hour"

int store_allocation_list(struct tx *tx, struct allocations *allocations, struct error *err)
{
    return db_rows(tx,
                   QUERY("SELECT " ALLOCATION " FROM allocations a ORDER BY cluster, a.account"),
                   &allocation_schema, allocations, err);
}

int store_allocation_put(struct tx *tx, const struct grant *grant, struct allocation *allocation,
                         struct error *err)
{
    struct query put =
        QUERY("INSERT INTO allocations AS a (cluster, account, unit, expires)"
              " VALUES ($1, coalesce($2, ''), coalesce($3, 'gpu-hours'), $4)"
              " ON CONFLICT (cluster, account) DO UPDATE SET expires = coalesce($4, a.expires),"
              " starts = CASE WHEN a.expires <= now() THEN now() ELSE a.starts END"
              " RETURNING " ALLOCATION,
              TEXT(grant->cluster), TEXT(grant->account), TEXT(grant->unit), TIME(grant->expires));

    return db_lock(tx, err) < 0 ? -1 : db_row(tx, put, &allocation_schema, allocation, err);
}

int store_rate_list(struct tx *tx, struct rates *rates, struct error *err)
{
    return db_rows(tx, QUERY("SELECT " RATE " FROM rates r ORDER BY cluster, r.gpu"), &rate_schema,
                   rates, err);
}

int store_rate_put(struct tx *tx, struct rate *rate, struct error *err)
{
    struct query put = QUERY(
        "INSERT INTO rates AS r VALUES ($1, coalesce($2, ''), $3, $4) ON CONFLICT (cluster, gpu)"
        " DO UPDATE SET gpu_hour = coalesce($3, r.gpu_hour), cpu_hour = coalesce($4, r.cpu_hour)"
        " RETURNING " RATE,
        TEXT(rate->cluster), TEXT(rate->gpu), INT(rate->gpu_hour), INT(rate->cpu_hour));

    return db_row(tx, put, &rate_schema, rate, err);
}

int store_entry_add(struct tx *tx, const struct entry *entry, struct error *err)
{
    static const char *const kinds[] = { "grant", "hold", "release", "charge" };

    return db_exec(
        tx,
        QUERY("INSERT INTO ledger (allocation_id, kind, amount, user_id, job_id, attempt)"
              " VALUES ($1, $2, $3, $4, $5, $6)",
              INT(entry->allocation_id), TEXT(kinds[entry->kind]), INT(entry->amount),
              INT(entry->user_id), ID(entry->job_id), TEXT(entry->attempt)),
        err);
}

int store_entry_list(struct tx *tx, const char *cluster, int64_t before, int64_t limit,
                     struct entry_views *entries, struct error *err)
{
    struct query query = QUERY(
        "SELECT l.id, at, cluster, nullif(account, '') AS account, kind, amount, unit,"
        " job_id AS job, u.name AS user"
        " FROM ledger l JOIN allocations a ON a.id = allocation_id JOIN users u ON u.id = user_id"
        " WHERE ($1::text IS NULL OR cluster = $1) AND l.id < $2 ORDER BY l.id DESC LIMIT $3",
        TEXT(cluster), INT(before ? before : INT64_MAX), INT(limit));

    return db_rows(tx, query, &entry_view_schema, entries, err);
}
