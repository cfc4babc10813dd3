/* How a site prices an hour. An admin sets rates, and an agent's profile can state them. */
#ifndef BERTH_MODEL_RATE_H
#define BERTH_MODEL_RATE_H

#include "berth/base/record.h"

#define DEFAULT_UNIT "gpu-hours"

/* An amount that is not set is NONE. Any other member that is not set is 0 or NULL. */
struct rate {
    const char *cluster;
    const char *gpu; /* NULL for every model that has no rate of its own */

    /* Only in a profile; NULL for every partition without a rate of its own. */
    const char *partition;
    const char *unit; /* only in a profile: the rate is for allocations in this unit */

    int64_t gpu_hour, cpu_hour, gb_hour; /* amounts */
    int64_t cpu_divisor;                 /* cpu_hour is the price of this many CPUs */
    const char *combine; /* this member and the next two hold names of the enums below */
    const char *whole_nodes;
    const char *rounding;
    /* The CPUs to bill for a whole node, for a site whose scheduler counts threads instead. */
    int64_t node_cpus;

    const char *stated_by; /* the member whose profile states the rate; NULL for an admin's rate */

    /* This is one of the first rates that a profile stated for the cluster. The server keeps those
     * even if the profile changes, so that editing a profile cannot lower a price. */
    bool kept;
};

struct rates {
    LIST_OF(struct rate);
};

// clang-format off
#define UNSET_RATE { .gpu_hour = NONE, .cpu_hour = NONE, .gb_hour = NONE }
// clang-format on

/* In each of these enums, the first value is the default. */

enum combine {
    COMBINE_SUM,
    COMBINE_MAX,         /* the largest of the prices for GPUs, CPUs and memory */
    COMBINE_GPU_PLUS_MAX /* the GPUs' price, plus the larger of the other two */
};

extern const char *const combine_names[];

/* When a job is billed for whole nodes. */
enum whole_nodes {
    WHOLE_IF_EXCLUSIVE,
    WHOLE_IF_SEVERAL, /* for any job on several nodes too */
    WHOLE_ALWAYS,
    WHOLE_NEVER
};

/* How the price of an hour is rounded to a whole number. */
enum rounding {
    ROUND_NONE,
    ROUND_DOWN,
    ROUND_UP
};

enum combine rate_combine(const struct rate *rate);
enum whole_nodes rate_whole_nodes(const struct rate *rate);
enum rounding rate_rounding(const struct rate *rate);

/* rate_schema has the fields that an admin can set, and full_rate_schema has all the fields. */
extern const struct schema rate_schema, full_rate_schema;

/* Each parses the name of an enum's value, into a const char *. */
parse_fn parse_combine, parse_whole_nodes, parse_rounding;

/* Parses an amount, or a fraction such as "1/24", into a struct rate's cpu_hour and cpu_divisor. */
parse_fn parse_cpu_hour;

/* Whether any price or rule is set. */
bool rate_says_anything(const struct rate *rate);

int rate_check(const struct rate *rate, struct error *err);

/* Checks the rates of a profile. */
int rates_check(struct rates rates, struct error *err);

/* Whether two names may mean the same unit, as "EUR" and "euros" do. NULL, and a vague name such as
 * "hours", agree with any unit. */
bool units_agree(const char *a, const char *b);

bool unit_is_vague(const char *unit);
bool unit_is_gpu_time(const char *unit);

/* Whether UNIT is an hour of Slurm's own `billing` TRES. */
bool unit_is_billing(const char *unit);

#endif
