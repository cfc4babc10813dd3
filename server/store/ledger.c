#include "store/ledger.h"

/* An entry's time is capped at now. The end of a period, or of a run on a cluster whose clock is
 * fast, can lie in the future. */
static int insert_entry(struct tx *tx, const struct entry *entry, struct error *err)
{
    static const char *const kinds[] = { "grant", "hold", "release", "charge" };
    struct query insert =
        QUERY("INSERT INTO ledger (allocation_id, kind, amount, user_id, job_id, attempt, note, at)"
              " VALUES ($1, $2, $3, $4, $5, $6, $7, least($8, now()))",
              INT(entry->allocation_id), TEXT(kinds[entry->kind]), INT(entry->amount),
              INT(entry->user_id), ID(entry->job_id), TEXT(entry->attempt), TEXT(entry->note),
              TIME(entry->when.to));

    return db_queue(tx, insert, err);
}

static int add_charge(struct tx *tx, const struct entry *charge, struct error *err)
{
    struct query touched = QUERY("SELECT id, ends, closed_by, unused FROM periods"
                                 " WHERE allocation_id = $1 AND ends >= $2 ORDER BY ends, id",
                                 INT(charge->allocation_id), TIME(charge->when.from));
    struct closed_periods periods;
    int64_t taken_back = 0;

    if (db_rows(tx, touched, &closed_period_schema, &periods, err) < 0)
        return -1;
    struct entries entries = ledger_split(tx->arena, charge, periods);

    FOR_EACH (entry, entries) {
        taken_back += entry->kind == ENTRY_GRANT ? entry->amount : 0;
        if (insert_entry(tx, entry, err) < 0)
            return -1;
    }
    FOR_EACH (period, periods) {
        struct query update = QUERY("UPDATE periods SET unused = $2 WHERE id = $1", INT(period->id),
                                    INT(period->unused));

        if (db_queue(tx, update, err) < 0)
            return -1;
    }
    struct query settle = QUERY("UPDATE allocations SET settled = settled + $2 WHERE id = $1",
                                INT(charge->allocation_id), INT(taken_back));

    return taken_back != 0 ? db_queue(tx, settle, err) : 0;
}

int store_entry_add(struct tx *tx, const struct entry *entry, struct error *err)
{
    bool is_for_use = entry->kind == ENTRY_CHARGE && entry->job_id;

    return is_for_use ? add_charge(tx, entry, err) : insert_entry(tx, entry, err);
}

int store_use_add(struct tx *tx, const struct use *use, struct error *err)
{
    struct query add = QUERY(
        "INSERT INTO uses (at, job_id, attempt, cluster, gpu_model, gpu_ms, allocation_id, amount,"
        " span_ms, idle_gpu_ms) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, idle_part($2, $3, $6))",
        TIME(use->when.to), INT(use->job_id), TEXT(use->attempt), TEXT(use->cluster),
        TEXT(use->gpu_model), INT(use->gpu_ms), ID(use->allocation_id), INT(use->amount),
        INT(use->when.to - use->when.from));

    return db_queue(tx, add, err);
}

/* Charges for use after ENDS belong to the next period, however late that period is granted, so
 * they are added back to what was unused. Holds stay, and count against the next grant. */
int store_period_close(struct tx *tx, int64_t allocation_id, int64_t ends, int64_t user_id,
                       struct error *err)
{
    int64_t unused;
    struct query close = QUERY(
        "INSERT INTO periods (allocation_id, starts, ends, closed_by, unused)"
        " SELECT id, starts, $2, $3, granted - spent + (SELECT coalesce(sum(amount - trunc(amount"
        "  * greatest(0, span_ms - extract(epoch FROM at - $2)::numeric * 1000)"
        "  / greatest(1, span_ms))), 0) FROM uses WHERE at > $2 AND allocation_id = $1)"
        " FROM allocations WHERE id = $1 RETURNING unused",
        INT(allocation_id), TIME(ends), INT(user_id));
    struct query settle =
        QUERY("UPDATE allocations SET renewed_at = expires, settled = granted WHERE id = $1",
              INT(allocation_id));

    if (db_int(tx, close, &unused, err) < 0)
        return -1;
    struct entry write_off = { ENTRY_GRANT, allocation_id,        -unused,
                               user_id,     .note = NOTE_EXPIRED, .when = { ends, ends } };

    return unused > 0 && insert_entry(tx, &write_off, err) < 0 ? -1 : db_queue(tx, settle, err);
}

int store_entry_list(struct tx *tx, const char *cluster, int64_t before, int64_t limit,
                     struct entry_views *entries, struct error *err)
{
    struct query query = QUERY(
        "SELECT l.id, at, cluster, nullif(account, '') AS account, kind, amount, unit,"
        " job_id AS job, u.name AS user, note"
        " FROM ledger l JOIN allocations a ON a.id = allocation_id JOIN users u ON u.id = user_id"
        " WHERE ($1::text IS NULL OR cluster = $1) AND l.id < $2 ORDER BY l.id DESC LIMIT $3",
        TEXT(cluster), INT(before ? before : INT64_MAX), INT(limit));

    return db_rows(tx, query, &entry_view_schema, entries, err);
}
