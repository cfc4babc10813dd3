/* Writes what core/credits/grant.h decides about allocations. */
#ifndef SERVER_JOBS_ALLOCATIONS_H
#define SERVER_JOBS_ALLOCATIONS_H

#include "core/credits/grant.h"
#include "db/pool.h"

/* All allocations, each with the site's own balance. No caller may see an allocation as expired
 * that renews itself, so this first takes the lock and makes any renewal that is due. */
int allocations_load(struct tx *tx, struct allocations *allocations, struct error *err);

/* The caller holds the lock. A new allocation's id is filled in. */
int allocation_change(struct tx *tx, struct grant_changes *changes, struct error *err);

#endif
