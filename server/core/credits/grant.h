/* What an admin's grant, and a renewal, do to an allocation.
 *
 * An allocation lives in periods. New credit after its expiry closes the old period, whose unused
 * credit is written off, and opens the next. */
#ifndef SERVER_CORE_CREDITS_GRANT_H
#define SERVER_CORE_CREDITS_GRANT_H

#include "core/credits/allocation.h"
#include "core/credits/ledger.h"

/* To be written in one transaction, in this order. */
struct grant_changes {
    int64_t period_ends;          /* closes the allocation's current period, unless this is 0 */
    struct allocation allocation; /* with its new dates, unit, overdraft and renewal */
    struct entry entry;           /* adds the credit; its allocation_id is 0 for a new allocation */
};

/* In the next three functions, OLD is all zeros for an allocation that does not exist yet. */

/* Whether the allocation has no credit, charges, holds or past periods, so that its unit can still
 * change. */
bool allocation_is_empty(const struct allocation *old);

/* Refuses a grant whose dates, unit or amount do not fit the allocation. GRANT's unit must be
 * set. */
int grant_check(struct arena *arena, const struct grant *grant, const struct allocation *old,
                int64_t now, struct error *err);

/* The changes for a grant that grant_check() accepts. What the grant leaves out stays as it was. */
struct grant_changes grant_plan(const struct grant *grant, const struct allocation *old,
                                int64_t admin_id, int64_t now);

bool renewal_is_due(const struct allocation *allocation, int64_t now);

/* The next period of an allocation whose renewal is due. That period may have expired too. It
 * ends at the same time of day in UTC. */
struct grant_changes renewal_plan(const struct allocation *allocation, int64_t now);

#endif
