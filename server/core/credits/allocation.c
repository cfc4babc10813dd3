#include "core/credits/allocation.h"

#include <strings.h>

#include "berth/base/clock.h"

#define RECORD struct allocation
const struct schema allocation_schema =
    SCHEMA(FIELD(id), FIELD(cluster), FIELD(account), FIELD(unit), FIELD(granted), FIELD(spent),
           FIELD(held), TIME_FIELD(starts), TIME_FIELD(expires), FIELD(overdraft), FIELD(renew),
           FIELD(zone), FIELD(renew_amount), FIELD(renew_by), TIME_FIELD(renewed_at),
           TIME_FIELD(first_starts), FIELD(recent), TIME_FIELD(recent_since));
#undef RECORD

struct allocation *allocation_named(struct allocations allocations, const char *cluster,
                                    const char *account)
{
    struct allocation *alike = NULL;

    FOR_EACH (allocation, allocations) {
        if (!text_equal(allocation->cluster, cluster))
            continue;
        if (text_equal(allocation->account, account))
            return allocation;
        if (account && allocation->account && strcasecmp(allocation->account, account) == 0)
            alike = allocation;
    }
    return alike;
}

struct allocation *allocation_for(struct allocations allocations, const char *cluster,
                                  const char *account)
{
    struct allocation *own = allocation_named(allocations, cluster, account);

    return own ? own : allocation_named(allocations, cluster, NULL);
}

bool cluster_is_metered(struct allocations allocations, const char *cluster)
{
    FOR_EACH (allocation, allocations)
        if (text_equal(allocation->cluster, cluster))
            return true;
    return false;
}

bool allocation_has_expired(const struct allocation *allocation, int64_t now)
{
    return allocation->expires && allocation->expires <= now;
}

int64_t allocation_unused(const struct allocation *allocation)
{
    return allocation->granted - allocation->spent - allocation->held;
}

/* What can still be spent, overdraft included, and how much of that is on hold. */
struct credit {
    int64_t left, held;
};

static struct credit ledger_credit(const struct allocation *allocation)
{
    return (struct credit){ allocation->granted - allocation->spent + allocation->overdraft,
                            allocation->held };
}

static int64_t site_funds(const struct allocation *allocation)
{
    const struct site_balance *site = &allocation->site;

    return site->available + MAX(0, site->reserved) - MAX(0, site->credit_limit)
           - allocation->site_outdated;
}

/* The site's reservations and the ledger's holds are largely for the same jobs, so the larger
 * counts, and not their sum. */
static struct credit site_credit(const struct allocation *allocation)
{
    const struct site_balance *site = &allocation->site;
    int64_t overdraft = site->credit_limit == NONE ? allocation->overdraft : site->credit_limit;

    if (!allocation->site_is_fresh)
        return ledger_credit(allocation);
    return (struct credit){ site_funds(allocation) + overdraft,
                            MAX(allocation->held, site->reserved) };
}

int64_t allocation_difference(const struct allocation *allocation)
{
    if (!allocation->site_is_fresh)
        return NONE;
    return site_funds(allocation) - (allocation->granted - allocation->spent);
}

int64_t allocation_left(const struct allocation *allocation)
{
    int64_t left = allocation->granted - allocation->spent;

    return allocation->site_is_fresh ? MIN(left, site_funds(allocation)) : left;
}

static int64_t unheld(struct credit credit)
{
    return credit.left - credit.held;
}

int64_t allocation_usable(const struct allocation *allocation, int64_t now)
{
    if (now < allocation->starts || allocation_has_expired(allocation, now))
        return 0;
    return MAX(0, MIN(unheld(ledger_credit(allocation)), unheld(site_credit(allocation))));
}

bool allocation_is_limited_by_site(const struct allocation *allocation)
{
    return unheld(site_credit(allocation)) < unheld(ledger_credit(allocation));
}

struct obstacle allocation_obstacle(struct arena *arena, const struct allocation *allocation,
                                    int64_t price, int64_t time_s, int64_t now)
{
    struct credit ledger = ledger_credit(allocation), site = site_credit(allocation);
    const char *cost = text_format(arena, "%s %s", format_rounded(arena, price), allocation->unit);
    const char *whose = site.left < ledger.left ? " by the site's own balance"
                        : allocation->overdraft ? " with the overdraft"
                                                : "";

    if (allocation_has_expired(allocation, now))
        return (struct obstacle){ text_format(arena, "its allocation expired at %s",
                                              clock_format(arena, allocation->expires)),
                                  AVAILABILITY_NEVER };
    if (price > 0 && price > MIN(ledger.left, site.left))
        return (struct obstacle){
            text_format(
                arena,
                "not enough credit: %s can cost %s, and %s are left%s; ask for less --time, "
                "or ask an admin for a grant",
                format_duration(arena, time_s), cost,
                format_rounded(arena, MIN(ledger.left, site.left)), whose),
            AVAILABILITY_NEVER
        };
    if (now < allocation->starts)
        return (struct obstacle){ text_format(arena, "its allocation starts at %s",
                                              clock_format(arena, allocation->starts)),
                                  AVAILABILITY_WAIT };
    if (price > allocation_usable(allocation, now))
        return (struct obstacle){
            text_format(arena, "needs %s of credit, which other jobs hold", cost), AVAILABILITY_WAIT
        };
    return (struct obstacle){ 0 };
}
