#include "store/audit.h"

int store_audit_add(struct tx *tx, const struct audit_entry *entry, struct error *err)
{
    struct query insert =
        QUERY("INSERT INTO audit (user_id, via, address, action, target, owner_id, details)"
              " VALUES ($1, $2, $3, $4, $5, $6, $7)",
              ID(entry->user_id), TEXT(entry->via), TEXT(entry->address), TEXT(entry->action),
              TEXT(entry->target), ID(entry->owner_id), TEXT(entry->details));

    return db_exec(tx, insert, err);
}

int store_audit_list(struct tx *tx, int64_t user_id, int64_t before, int64_t limit,
                     struct audit_views *entries, struct error *err)
{
    struct query query =
        QUERY("SELECT a.*, u.name AS user, o.name AS owner FROM audit a"
              " LEFT JOIN users u ON u.id = user_id LEFT JOIN users o ON o.id = owner_id"
              " WHERE ($1::bigint IS NULL OR $1 IN (user_id, owner_id)) AND a.id < $2"
              " ORDER BY a.id DESC LIMIT $3",
              ID(user_id), INT(before ? before : INT64_MAX), INT(limit));

    return db_rows(tx, query, &audit_view_schema, entries, err);
}
