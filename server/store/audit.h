/* The audit log. Add an entry in the transaction of its action, so that both commit or neither. */
#ifndef SERVER_STORE_AUDIT_H
#define SERVER_STORE_AUDIT_H

#include "berth/wire/audit.h"
#include "db/pool.h"

/* The fields are those of struct audit_view. Only VIA and ACTION are required, and no field may
 * contain a secret. */
struct audit_entry {
    int64_t user_id, owner_id;
    const char *via, *address, *action, *target, *details;
};

int store_audit_add(struct tx *tx, const struct audit_entry *entry, struct error *err);

/* The entries by USER_ID or on that user's behalf, or for 0 all entries; the newest first. */
int store_audit_list(struct tx *tx, int64_t user_id, int64_t before, int64_t limit,
                     struct audit_views *entries, struct error *err);

#endif
