#include "core/pricing.h"

#include "berth/clock.h"
#include "berth/limits.h"

/* What a grant without an end is paced against: most are yearly. */
#define USUAL_LIFETIME_MS (365 * DAY_MS)

__extension__ typedef __int128 wide;

#define RECORD struct allocation
const struct schema allocation_schema =
    SCHEMA(FIELD(id), FIELD(cluster), FIELD(account), FIELD(unit), FIELD(granted), FIELD(spent),
           FIELD(held), TIME_FIELD(starts), TIME_FIELD(expires));
#undef RECORD

struct allocation *allocation_for(struct allocations allocations, const char *cluster,
                                  const char *account)
{
    FOR_EACH (allocation, allocations)
        if (text_equal(allocation->cluster, cluster) && text_equal(allocation->account, account))
            return allocation;
    return account ? allocation_for(allocations, cluster, NULL) : NULL;
}

bool cluster_is_metered(struct allocations allocations, const char *cluster)
{
    FOR_EACH (allocation, allocations)
        if (text_equal(allocation->cluster, cluster))
            return true;
    return false;
}

double allocation_lag(const struct allocation *allocation, int64_t now)
{
    int64_t lifetime =
        allocation->expires ? allocation->expires - allocation->starts : USUAL_LIFETIME_MS;
    double passed = (double)(now - allocation->starts) / (double)MAX(1, lifetime);
    double used =
        (double)(allocation->spent + allocation->held) / (double)MAX(1, allocation->granted);

    return MIN(passed, 1) - used;
}

/* No allocation can pay more than this, so it stands for every greater price. */
static int64_t capped(wide amount)
{
    return (int64_t)MIN(amount, (wide)LIMIT_AMOUNT * MILLION + 1);
}

static void overlay(struct rate *rate, struct rates rates, const char *cluster, const char *gpu)
{
    FOR_EACH (set, rates) {
        if (text_equal(set->cluster, cluster) && text_equal(set->gpu, gpu)) {
            rate->gpu_hour = set->gpu_hour == NONE ? rate->gpu_hour : set->gpu_hour;
            rate->cpu_hour = set->cpu_hour == NONE ? rate->cpu_hour : set->cpu_hour;
        }
    }
}

int64_t price_per_hour(struct rates rates, const char *cluster, const char *gpu,
                       const struct shape *shape)
{
    struct rate rate = { .gpu_hour = MILLION, .cpu_hour = 0 };

    overlay(&rate, rates, cluster, NULL);
    overlay(&rate, rates, cluster, gpu);
    return capped((wide)rate.gpu_hour * shape->gpus + (wide)rate.cpu_hour * shape_cpus(shape));
}

int64_t price_of_time(int64_t per_hour, int64_t milliseconds)
{
    return capped(((wide)per_hour * milliseconds + HOUR_MS / 2) / HOUR_MS);
}
