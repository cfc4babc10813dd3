/* The ledger, what jobs have used, and allocations' earlier periods. Writers hold the lock. */
#ifndef SERVER_STORE_LEDGER_H
#define SERVER_STORE_LEDGER_H

#include "core/credits/allocation.h"
#include "core/credits/ledger.h"
#include "db/pool.h"

/* Adds an entry. A job's charge is split among the allocation's periods in which the use
 * happened. */
int store_entry_add(struct tx *tx, const struct entry *entry, struct error *err);

int store_use_add(struct tx *tx, const struct use *use, struct error *err);

/* Ends an expired allocation's period at the time ENDS, and writes off the credit that was unused
 * then. */
int store_period_close(struct tx *tx, int64_t allocation_id, int64_t ends, int64_t user_id,
                       struct error *err);

/* The newest entries first, below the id BEFORE unless that is 0. CLUSTER may be NULL. */
int store_entry_list(struct tx *tx, const char *cluster, int64_t before, int64_t limit,
                     struct entry_views *entries, struct error *err);

#endif
