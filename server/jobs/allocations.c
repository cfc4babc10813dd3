#include "jobs/allocations.h"

#include "berth/base/clock.h"
#include "store/credits.h"
#include "store/ledger.h"
#include "store/zones.h"

int allocation_change(struct tx *tx, struct grant_changes *changes, struct error *err)
{
    struct allocation *allocation = &changes->allocation;

    if ((changes->period_ends
         && store_period_close(tx, allocation->id, changes->period_ends, changes->entry.user_id,
                               err)
                < 0)
        || store_allocation_save(tx, allocation, err) < 0)
        return -1;
    changes->entry.allocation_id = allocation->id;
    return store_entry_add(tx, &changes->entry, err);
}

static const struct allocation *first_to_renew(struct allocations allocations)
{
    FOR_EACH (allocation, allocations)
        if (renewal_is_due(allocation, clock_now()))
            return allocation;
    return NULL;
}

/* If summer time begins or ends in the new period, its end moves by that hour in UTC. */
static int renew(struct tx *tx, const struct allocation *due, struct error *err)
{
    struct grant_changes renewal = renewal_plan(due, clock_now());
    int64_t *expires = &renewal.allocation.expires, before = 0, after = 0;

    if (due->zone
        && (store_zone_offset(tx, due->zone, due->expires, &before, err) < 0
            || store_zone_offset(tx, due->zone, *expires, &after, err) < 0))
        return -1;
    *expires += before - after;
    return allocation_change(tx, &renewal, err);
}

static int add_site_balances(struct tx *tx, struct allocations allocations, struct error *err)
{
    struct agent_balances_list reports;

    if (store_balance_reports(tx, &reports, err) < 0)
        return -1;
    site_balances_apply(tx->arena, reports, allocations, clock_now());
    FOR_EACH (allocation, allocations)
        if (allocation->site_is_fresh
            && store_spent_since(tx, allocation->id, allocation->site_at,
                                 &allocation->site_outdated, err)
                   < 0)
            return -1;
    return 0;
}

int allocations_load(struct tx *tx, struct allocations *allocations, struct error *err)
{
    while (store_allocation_list(tx, allocations, err) >= 0) {
        const struct allocation *due = first_to_renew(*allocations);

        if (!due)
            return allocations->count > 0 ? add_site_balances(tx, *allocations, err) : 0;

        /* Another transaction may renew the allocation while this one waits for the lock. So the
         * loop reads the allocations again once it has the lock. */
        if ((tx->locked ? renew(tx, due, err) : db_lock(tx, err)) < 0)
            break;
    }
    return -1;
}
