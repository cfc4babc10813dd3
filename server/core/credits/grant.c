#include "core/credits/grant.h"

#include "berth/base/clock.h"
#include "berth/base/limits.h"

/* An allocation that expires at the end of a month is renewed until the end of a month, if its time
 * zone is at most this far ahead of UTC. That covers New Zealand's summer. */
#define MOST_EAST_MS (13 * HOUR_MS + HOUR_MS / 2)

bool allocation_is_empty(const struct allocation *old)
{
    return !old->granted && !old->spent && !old->held && !old->renewed_at;
}

static int check_amount(struct arena *arena, const struct grant *grant,
                        const struct allocation *old, struct error *err)
{
    int64_t total = old->granted + grant->amount;

    if (!allocation_is_empty(old) && !text_equal(grant->unit, old->unit))
        return fail(err, ERROR_CONFLICT, "that allocation is counted in %s, not in %s", old->unit,
                    grant->unit);
    if (total < 0)
        return fail(err, ERROR_REFUSED, "that would take back more than the %s %s granted",
                    format_amount(arena, old->granted), grant->unit);
    if (total > LIMIT_AMOUNT * MILLION)
        return fail(err, ERROR_TOO_LARGE, "an allocation can have at most %s credits",
                    format_integer(arena, LIMIT_AMOUNT));
    return 0;
}

static int check_dates(const struct grant *grant, const struct allocation *old, int64_t now,
                       struct error *err)
{
    int64_t expires = grant->expires ? grant->expires : old->expires;
    bool has_expired = allocation_has_expired(old, now);
    bool renews = grant->renew && !text_equal(grant->renew, "never");
    bool is_in_use =
        old->spent > 0 || old->held || (grant->amount > 0 && allocation_unused(old) > 0);

    if (has_expired && !grant->expires)
        return fail(err, ERROR_CONFLICT,
                    "that allocation has expired; to renew it, give the new grant --expires");
    if (expires && (grant->starts ? grant->starts : old->starts) >= expires)
        return fail(err, ERROR_INVALID, "it would expire before it starts; check the dates");
    if (grant->starts > MAX(now, old->starts) && is_in_use && !has_expired)
        return fail(err, ERROR_CONFLICT,
                    "that allocation is in use, and a later start would stop its jobs; grant the "
                    "next period once this one has expired");
    if (renews && (!expires || grant->amount <= 0))
        return fail(err, ERROR_INVALID,
                    "to renew itself it needs the amount of each period, and --expires for the end "
                    "of this one");
    return 0;
}

int grant_check(struct arena *arena, const struct grant *grant, const struct allocation *old,
                int64_t now, struct error *err)
{
    return check_dates(grant, old, now, err) < 0 ? -1 : check_amount(arena, grant, old, err);
}

struct grant_changes grant_plan(const struct grant *grant, const struct allocation *old,
                                int64_t admin_id, int64_t now)
{
    bool closes_period = allocation_has_expired(old, now) && grant->amount > 0;
    struct allocation new = *old;

    new.cluster = grant->cluster;
    new.account = grant->account;
    new.unit = grant->unit;
    if (grant->starts || closes_period || !old->id)
        new.starts = grant->starts ? grant->starts : now;
    if (grant->expires) {
        new.expires = grant->expires;
        new.zone = grant->zone;
    }
    if (grant->overdraft != NONE)
        new.overdraft = grant->overdraft;
    if (grant->renew) {
        new.renew = text_equal(grant->renew, "never") ? NULL : grant->renew;
        new.renew_amount = grant->amount;
        new.renew_by = admin_id;
    }
    int64_t period_ends = closes_period ? MAX(old->expires, new.starts) : 0;

    /* Dated by the period's start, so that no report shows charges before the credit for them. */
    int64_t at = closes_period || !old->id ? MAX(period_ends, new.starts) : 0;

    return (struct grant_changes){
        period_ends, new, { ENTRY_GRANT, old->id, grant->amount, admin_id, .when = { at, at } }
    };
}

bool renewal_is_due(const struct allocation *allocation, int64_t now)
{
    return allocation->renew && allocation_has_expired(allocation, now);
}

/* The months are added to the nearest midnight in UTC, so that an allocation which ends with a
 * month, in any time zone from Hawaii's to New Zealand's, goes on ending with a month. */
static int64_t next_expiry(const struct allocation *allocation)
{
    int64_t midnight = (allocation->expires + MOST_EAST_MS) / DAY_MS * DAY_MS;
    int months = text_equal(allocation->renew, "month")     ? 1
                 : text_equal(allocation->renew, "quarter") ? 3
                                                            : 12;

    return clock_add_months(midnight, months) + allocation->expires - midnight;
}

struct grant_changes renewal_plan(const struct allocation *allocation, int64_t now)
{
    struct allocation new = *allocation;

    new.starts = MIN(now, allocation->expires + SECOND_MS);
    new.expires = next_expiry(allocation);
    struct entry entry = { ENTRY_GRANT,          new.id,
                           new.renew_amount,     new.renew_by,
                           .note = NOTE_RENEWAL, .when = { new.starts, new.starts } };

    return (struct grant_changes){ allocation->expires, new, entry };
}
