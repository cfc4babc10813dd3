/* Writes what core/credits/grant.h decides about allocations. */
#ifndef SERVER_JOBS_ALLOCATIONS_H
#define SERVER_JOBS_ALLOCATIONS_H

#include "core/credits/grant.h"
#include "db/pool.h"

/* All allocations, each with its site balance. An allocation that renews itself must never be seen
 * as expired, so if a renewal is due, this first takes the lock and renews. */
int allocations_load(struct tx *tx, struct allocations *allocations, struct error *err);

/* Writes CHANGES. The caller must have the lock. A new allocation's id is filled in. */
int allocation_change(struct tx *tx, struct grant_changes *changes, struct error *err);

#endif
