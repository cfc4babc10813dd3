/* The audit log. Add to it in the transaction of the action, so that neither is there alone. */
#ifndef SERVER_STORE_AUDIT_H
#define SERVER_STORE_AUDIT_H

#include "berth/wire/audit.h"
#include "db/pool.h"

/* As a struct audit_view. Only VIA and ACTION are needed, and none may hold a secret. */
struct audit_entry {
    int64_t user_id, owner_id;
    const char *via, *address, *action, *target, *details;
};

int store_audit_add(struct tx *tx, const struct audit_entry *entry, struct error *err);

/* The newest first: those by USER_ID or on their behalf, or for 0 all. */
int store_audit_list(struct tx *tx, int64_t user_id, int64_t before, int64_t limit,
                     struct audit_views *entries, struct error *err);

#endif
