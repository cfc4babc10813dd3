/* How a site prices an hour. An admin sets rates, and an agent's profile can state them. */
#ifndef BERTH_MODEL_RATE_H
#define BERTH_MODEL_RATE_H

#include "berth/base/record.h"

#define DEFAULT_UNIT "gpu-hours"

/* What is not set is NONE for an amount, and else 0 or NULL. */
struct rate {
    const char *cluster;
    const char *gpu;       /* NULL for every model that has no rate of its own */
    const char *partition; /* likewise; only in a profile */
    const char *unit;      /* only in a profile: it is for allocations that are counted in this */

    int64_t gpu_hour, cpu_hour, gb_hour; /* amounts */
    int64_t cpu_divisor;                 /* cpu_hour is the price of this many CPUs */
    const char *combine;                 /* these three are among the names below */
    const char *whole_nodes;
    const char *rounding;
    int64_t node_cpus; /* billed for a whole node, where the scheduler counts threads instead */

    const char *stated_by; /* the member in whose profile it stands; NULL for an admin's */
    bool kept; /* it was the first to be stated, and holds even if the profile changes */
};

struct rates {
    LIST_OF(struct rate);
};

// clang-format off
#define UNSET_RATE { .gpu_hour = NONE, .cpu_hour = NONE, .gb_hour = NONE }
// clang-format on

/* In each, the first is the default. */

enum combine {
    COMBINE_SUM,
    COMBINE_MAX,         /* the largest of the three shares */
    COMBINE_GPU_PLUS_MAX /* the GPUs', and the larger of the other two */
};

extern const char *const combine_names[];

enum whole_nodes {
    WHOLE_IF_EXCLUSIVE,
    WHOLE_IF_SEVERAL, /* for any job on several nodes too */
    WHOLE_ALWAYS,
    WHOLE_NEVER
};

/* Of the price of an hour, to a whole number. */
enum rounding {
    ROUND_NONE,
    ROUND_DOWN,
    ROUND_UP
};

enum combine rate_combine(const struct rate *rate);
enum whole_nodes rate_whole_nodes(const struct rate *rate);
enum rounding rate_rounding(const struct rate *rate);

/* What an admin sends; and all of it. */
extern const struct schema rate_schema, full_rate_schema;

/* Into a const char *. */
parse_fn parse_combine, parse_whole_nodes, parse_rounding;

/* Into the whole rate: an amount, or a fraction such as "1/24". */
parse_fn parse_cpu_hour;

/* Whether any figure or rule is set. */
bool rate_says_anything(const struct rate *rate);

int rate_check(const struct rate *rate, struct error *err);

/* Those of a profile. */
int rates_check(struct rates rates, struct error *err);

/* Whether two names may be of one unit, as "EUR" and "euros" are. NULL, and a name that says as
 * little as "hours", may be of any. */
bool units_agree(const char *a, const char *b);

bool unit_is_vague(const char *unit);
bool unit_is_gpu_time(const char *unit);

/* Whether it is an hour of Slurm's own `billing`. */
bool unit_is_billing(const char *unit);

#endif
