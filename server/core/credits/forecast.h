/* Whether an allocation will last, if it goes on being used as it has been lately. */
#ifndef SERVER_CORE_CREDITS_FORECAST_H
#define SERVER_CORE_CREDITS_FORECAST_H

#include "core/credits/allocation.h"

#define FORECAST_DAYS 30 /* that "lately" means */

struct forecast {
    int64_t burn_per_day;
    int64_t runs_out;       /* or 0, if it lasts */
    int64_t expires_unused; /* or NONE */
};

struct forecast forecast_of(const struct allocation *allocation, int64_t now);

/* How much placement should want to spend it. Credit that would expire unused comes first, the
 * sooner and the more of it the higher. Below that, from 1 down, is how far an allocation is behind
 * its pace: the share of its lifetime that has passed, less the share that is used. */
double allocation_lag(const struct allocation *allocation, int64_t now);

/* As `berth credits` shows it. */
struct balance allocation_balance(const struct allocation *allocation, int64_t now);

#endif
