/* What jobs cost, and who pays. Amounts are millionths. */
#ifndef SERVER_CORE_PRICING_H
#define SERVER_CORE_PRICING_H

#include "berth/api.h"

/* A site's grant to the lab. */
struct allocation {
    int64_t id;
    const char *cluster;
    const char *account; /* NULL covers the accounts that have no allocation of their own */
    const char *unit;
    int64_t granted, spent, held;
    int64_t starts, expires; /* expires is 0 for never */
};

struct allocations {
    LIST_OF(struct allocation);
};

extern const struct schema allocation_schema;

/* The allocation that pays for ACCOUNT's jobs on a cluster, or NULL. */
struct allocation *allocation_for(struct allocations allocations, const char *cluster,
                                  const char *account);

/* A cluster with no allocation at all is unmetered. */
bool cluster_is_metered(struct allocations allocations, const char *cluster);

/* The share of its lifetime that has passed, less the share that is used. The higher it is, the
 * more is likely to expire unused. */
double allocation_lag(const struct allocation *allocation, int64_t now);

/* An hour of a shape. A model's rate comes first, then the cluster's, then 1 per GPU-hour. */
int64_t price_per_hour(struct rates rates, const char *cluster, const char *gpu,
                       const struct shape *shape);

/* Rounded to the nearest millionth. */
int64_t price_of_time(int64_t per_hour, int64_t milliseconds);

#endif
