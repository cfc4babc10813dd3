/* Allocations, rates and the ledger. */
#ifndef SERVER_STORE_CREDITS_H
#define SERVER_STORE_CREDITS_H

#include "core/machine.h"
#include "core/pricing.h"
#include "store/db.h"

int store_allocation_list(struct tx *tx, struct allocations *allocations, struct error *err);

/* Makes the allocation that a grant names, or gives it the grant's expiry if there is one.
 * Takes the lock. */
int store_allocation_put(struct tx *tx, const struct grant *grant, struct allocation *allocation,
                         struct error *err);

int store_rate_list(struct tx *tx, struct rates *rates, struct error *err);

/* A figure that is NONE keeps its old value. */
int store_rate_put(struct tx *tx, struct rate *rate, struct error *err);

int store_entry_add(struct tx *tx, const struct entry *entry, struct error *err);

/* The newest first, below the id BEFORE unless that is 0. CLUSTER may be NULL. */
int store_entry_list(struct tx *tx, const char *cluster, int64_t before, int64_t limit,
                     struct entry_views *entries, struct error *err);

#endif
