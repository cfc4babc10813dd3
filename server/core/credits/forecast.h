/* Whether an allocation will last, if it goes on being used as it has been lately. */
#ifndef SERVER_CORE_CREDITS_FORECAST_H
#define SERVER_CORE_CREDITS_FORECAST_H

#include "core/credits/allocation.h"

#define FORECAST_DAYS 30 /* how far back "lately" goes */

struct forecast {
    int64_t burn_per_day;
    int64_t runs_out;       /* when the credit runs out; 0 if it lasts */
    int64_t expires_unused; /* the amount that would expire unused, or NONE */
};

/* Projects the allocation's recent spending from NOW until its expiry. */
struct forecast forecast_of(const struct allocation *allocation, int64_t now);

/* How strongly placement should prefer to spend this allocation. The result is above 1 if credit
 * would expire unused, and it grows with the amount of that credit and as the expiry nears.
 * Otherwise the result is how far the allocation is behind an even pace, at most 1: the share of
 * its lifetime that has passed, less the share of its credit that is used. */
double allocation_lag(const struct allocation *allocation, int64_t now);

/* The allocation as `berth credits` and the dashboard show it, but for its period's details. */
struct balance allocation_balance(const struct allocation *allocation, int64_t now);

#endif
