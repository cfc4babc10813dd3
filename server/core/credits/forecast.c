#include "core/credits/forecast.h"

#include "berth/base/clock.h"

/* The lifetime that sets the pace of an allocation without an expiry. Most grants are yearly. */
#define USUAL_LIFETIME_MS (365 * DAY_MS)

/* Credit that would run out later than this counts as lasting. */
#define HORIZON_DAYS 3650

/* Credit of which nothing is spent is not said to expire unused until it is this old, or a
 * quarter of its period has passed. */
#define QUIET_START_MS (7 * DAY_MS)

static double days_between(int64_t from, int64_t to)
{
    return (double)(to - from) / DAY_MS;
}

struct forecast forecast_of(const struct allocation *allocation, int64_t now)
{
    /* A few hours of use predict little, so they are spread over a whole day. */
    double burn =
        (double)MAX(0, allocation->recent) / MAX(1, days_between(allocation->recent_since, now));
    struct forecast forecast = { (int64_t)(burn + 0.5), 0, NONE };
    int64_t left = allocation_left(allocation), from = MAX(now, allocation->starts);
    double days = allocation->expires ? days_between(from, allocation->expires) : HORIZON_DAYS;

    if (allocation_has_expired(allocation, now))
        return forecast;
    if (left <= 0)
        forecast.runs_out = now;
    else if (burn * days >= (double)left)
        forecast.runs_out = from + (int64_t)((double)left / burn * DAY_MS);
    else if (allocation->expires)
        forecast.expires_unused = left - (int64_t)(burn * days);
    return forecast;
}

double allocation_lag(const struct allocation *allocation, int64_t now)
{
    int64_t unused = forecast_of(allocation, now).expires_unused;
    int64_t lifetime =
        allocation->expires ? allocation->expires - allocation->starts : USUAL_LIFETIME_MS;
    double granted = (double)MAX(1, allocation->granted);
    double passed = (double)(now - allocation->starts) / (double)MAX(1, lifetime);
    double used = (double)(allocation->spent + allocation->held);

    if (unused > allocation->held)
        return 1
               + (double)(unused - allocation->held) / granted
                     / MAX(1, days_between(now, allocation->expires));
    return MIN(passed, 1) - used / granted;
}

static enum outlook outlook_of(const struct allocation *allocation, struct forecast forecast,
                               int64_t now)
{
    if (allocation_has_expired(allocation, now))
        return OUTLOOK_EXPIRED;
    if (now < allocation->starts)
        return OUTLOOK_NOT_STARTED;
    if (forecast.runs_out)
        return allocation_left(allocation) <= 0 ? OUTLOOK_USED_UP : OUTLOOK_RUNS_OUT;
    if (forecast.expires_unused == NONE)
        return forecast.burn_per_day > 0 ? OUTLOOK_LASTS : OUTLOOK_UNKNOWN;
    return allocation->spent <= 0
                   && now - allocation->starts
                          < MIN(QUIET_START_MS, (allocation->expires - allocation->starts) / 4)
               ? OUTLOOK_UNKNOWN
               : OUTLOOK_EXPIRES_UNUSED;
}

struct balance allocation_balance(const struct allocation *allocation, int64_t now)
{
    struct forecast forecast = forecast_of(allocation, now);
    bool is_open = now >= allocation->starts && !allocation_has_expired(allocation, now);
    int64_t unused = allocation_unused(allocation);

    return (struct balance){
        .cluster = allocation->cluster,
        .account = allocation->account,
        .unit = allocation->unit,
        .granted = allocation->granted,
        .spent = allocation->spent,
        .held = allocation->held,
        .available = is_open ? unused : MIN(0, unused),
        .overdraft = allocation->overdraft,
        .starts = allocation->starts,
        .expires = allocation->expires,
        .renew = allocation->renew,
        .renew_amount = allocation->renew ? allocation->renew_amount : NONE,
        .renewed_at = allocation->renewed_at,
        .usable = allocation_usable(allocation, now),
        .limited_by_site = allocation_is_limited_by_site(allocation),
        .outlook = outlook_of(allocation, forecast, now),
        .unspent = allocation_left(allocation),
        .site_balance = allocation->site_at ? allocation->site.available : NONE,
        .site_balance_at = allocation->site_at,
        .difference = allocation_difference(allocation),
        .burn_per_day = forecast.burn_per_day,
        .runs_out = forecast.runs_out,
        .expires_unused = forecast.expires_unused,
        .warnings = allocation->warnings,
    };
}
