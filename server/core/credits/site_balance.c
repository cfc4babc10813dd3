#include "core/credits/site_balance.h"

#include "berth/base/clock.h"

#define RECORD struct agent_balances
const struct schema agent_balances_schema =
    SCHEMA(FIELD(cluster), FIELD(owner), LIST_FIELD(balances, site_balance_schema),
           TIME_FIELD(read_at), FIELD(problem));
#undef RECORD

static void warn(struct arena *arena, struct allocation *allocation, const char *warning)
{
    texts_add_once(arena, &allocation->warnings, warning);
}

/* The latest report wins. Among the balances of one report, an allocation with a specific unit
 * prefers a balance with a specific unit, and an allocation with a vague unit a vague one. */
static void consider(struct allocation *allocation, const struct agent_balances *report,
                     const struct site_balance *balance)
{
    if (report->read_at > allocation->site_at
        || (report->read_at == allocation->site_at
            && unit_is_vague(balance->unit) == unit_is_vague(allocation->unit))) {
        allocation->site = *balance;
        allocation->site_at = report->read_at;
    }
}

static void find_balance(struct arena *arena, struct agent_balances_list reports,
                         struct allocations allocations, struct allocation *allocation)
{
    struct texts accounts = { 0 };
    const char *other_unit = NULL;

    FOR_EACH (report, reports) {
        if (!text_equal(report->cluster, allocation->cluster))
            continue;
        if (report->problem)
            warn(arena, allocation,
                 text_format(arena, "%s's agent cannot read the site's balance: %s", report->owner,
                             report->problem));
        FOR_EACH (balance, report->balances) {
            if (allocation_for(allocations, report->cluster, balance->account) != allocation
                || report->read_at < allocation->renewed_at)
                continue;
            if (!units_agree(balance->unit, allocation->unit)) {
                other_unit = balance->unit;
                continue;
            }
            if (balance->account)
                texts_add_once(arena, &accounts, text_lower(arena, balance->account));
            consider(allocation, report, balance);
        }
    }
    if (other_unit && !allocation->site_at)
        warn(arena, allocation,
             text_format(arena, "the site's balance is in %s, not in %s, so it is not compared",
                         other_unit, allocation->unit));
    if (accounts.count > 1) {
        allocation->site_at = 0;
        warn(arena, allocation,
             text_format(arena,
                         "the site has a balance for each of %s; grant with --account to compare",
                         texts_join(arena, accounts, ", ")));
    }
}

void site_balances_apply(struct arena *arena, struct agent_balances_list reports,
                         struct allocations allocations, int64_t now)
{
    FOR_EACH (allocation, allocations) {
        /* Before the allocation starts, the site's balance is that of another period. */
        if (allocation->starts <= now)
            find_balance(arena, reports, allocations, allocation);
        if (!allocation->site_at)
            continue;
        allocation->site_is_fresh = now - allocation->site_at <= SITE_BALANCE_LIFE_DAYS * DAY_MS;
        if (!allocation->site_is_fresh)
            warn(arena, allocation,
                 text_format(arena, "the site's balance is over %d days old, so it is not used",
                             SITE_BALANCE_LIFE_DAYS));
    }
}
