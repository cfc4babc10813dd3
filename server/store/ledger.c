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

/* In SQL, the category of an entry. */
#define CATEGORY                                                                                   \
    "CASE WHEN note = '" NOTE_RENEWAL "' THEN 'renewal'"                                           \
    " WHEN note IN ('" NOTE_EXPIRED "', '" NOTE_USED_LATE "') THEN 'write-off'"                    \
    " WHEN starts_with(note, $note$" NOTE_ACCEPTED "$note$) THEN 'adjustment' ELSE kind END"

/* A query's first four parameters, and their names in SQL. UNTIL itself is not included. */
#define SCOPE(scope)                                                                               \
    TIME((scope)->since), TIME((scope)->until ? (scope)->until + 1 : 0), TEXT((scope)->cluster),   \
        ID((scope)->allocation_id)
#define SINCE "coalesce($1::timestamptz, '-infinity')"
#define UNTIL "coalesce($2::timestamptz, 'infinity')"
#define ALLOCATION_IN_SCOPE                                                                        \
    "($3::text IS NULL OR a.cluster = $3) AND ($4::bigint IS NULL OR a.id = $4)"

int store_entry_list(struct tx *tx, const struct report_scope *scope, int64_t before, int64_t limit,
                     struct entry_views *entries, struct error *err)
{
    // clang-format off
    struct query query = QUERY(
        "SELECT l.id, at, cluster, nullif(account, '') AS account, kind, amount, unit,"
        " job_id AS job, u.name AS user, note, " CATEGORY " AS category"
        " FROM ledger l JOIN allocations a ON a.id = allocation_id JOIN users u ON u.id = user_id"
        " WHERE " ALLOCATION_IN_SCOPE " AND at >= " SINCE " AND at < " UNTIL
        " AND l.id < $5 ORDER BY l.id DESC LIMIT $6",
        SCOPE(scope), INT(before ? before : INT64_MAX), INT(limit));
    // clang-format on

    return db_rows(tx, query, &entry_view_schema, entries, err);
}

/* Only grants and adjustments are read singly. Charges for jobs, which are many, come from sums. */
int store_statements(struct tx *tx, const struct report_scope *scope, struct statements *statements,
                     struct error *err)
{
    // clang-format off
    struct query query = QUERY(
        "WITH used AS MATERIALIZED (SELECT allocation_id AS id, sum(amount) AS used"
        "  FROM usage_between(" SINCE ", " UNTIL ") GROUP BY 1),"
        " chosen AS MATERIALIZED (SELECT id, cluster, account, unit,"
        "  charged_before(id, " SINCE ") AS charged_earlier,"
        "  charged_before(id, " UNTIL ") AS charged_in_all"
        "  FROM allocations a WHERE " ALLOCATION_IN_SCOPE ")"
        " SELECT cluster, nullif(account, '') AS account, unit, coalesce(used, 0) AS used,"
        " coalesce(earlier, 0) - charged_earlier AS opening, coalesce(granted, 0) AS granted,"
        " coalesce(adjusted, 0) AS adjusted, charged_in_all - charged_earlier AS charged,"
        " coalesce(-written_off, 0) AS written_off, coalesce(in_all, 0) - charged_in_all AS closing"
        " FROM chosen a LEFT JOIN used USING (id), LATERAL (SELECT sum(change) AS in_all,"
        "  sum(change) FILTER (WHERE category = 'earlier') AS earlier,"
        "  sum(change) FILTER (WHERE category IN ('grant', 'renewal')) AS granted,"
        "  sum(change) FILTER (WHERE category IN ('adjustment', 'charge')) AS adjusted,"
        "  sum(change) FILTER (WHERE category = 'write-off') AS written_off"
        "  FROM (SELECT CASE kind WHEN 'grant' THEN amount ELSE -amount END AS change,"
        "   CASE WHEN at < " SINCE " THEN 'earlier' ELSE " CATEGORY " END AS category"
        "   FROM (SELECT * FROM ledger WHERE allocation_id = a.id AND kind = 'grant' UNION ALL"
        "    SELECT * FROM ledger WHERE allocation_id = a.id AND kind = 'charge' AND job_id IS NULL)"
        "   entries WHERE at < " UNTIL ") changes) sums"
        " ORDER BY cluster, a.account",
        SCOPE(scope));
    // clang-format on

    return db_rows(tx, query, &statement_schema, statements, err);
}

/* A period's adjustments are those after the grant that opened it, since its start can be dated
 * back to before adjustments that the previous period has paid. */
int store_period_details(struct tx *tx, int64_t allocation_id, struct period_details *details,
                         struct error *err)
{
    // clang-format off
    struct query query = QUERY(
        "WITH previous AS (SELECT ends, unused FROM periods WHERE allocation_id = $1"
        "  ORDER BY id DESC LIMIT 1),"
        " entries AS (SELECT * FROM ledger WHERE allocation_id = $1 AND job_id IS NULL)"
        " SELECT greatest(0, -(SELECT unused FROM previous)) AS debt,"
        " greatest(0, (SELECT unused FROM previous)) AS written_off,"
        " coalesce(sum(amount), 0) AS adjustments FROM entries WHERE kind = 'charge'"
        " AND at > coalesce((SELECT ends FROM previous), '-infinity')"
        " AND id > (SELECT coalesce(min(id), 0) FROM entries"
        "  WHERE " CATEGORY " IN ('grant', 'renewal') AND amount > 0"
        "  AND at >= (SELECT renewed_at FROM allocations WHERE id = $1))",
        INT(allocation_id));
    // clang-format on

    return db_row(tx, query, &period_details_schema, details, err) < 0 ? -1 : 0;
}
