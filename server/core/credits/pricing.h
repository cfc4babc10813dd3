/* What jobs cost. Amounts are millionths. */
#ifndef SERVER_CORE_CREDITS_PRICING_H
#define SERVER_CORE_CREDITS_PRICING_H

#include "core/credits/forecast.h"

/* Everything that prices a job on one offer. An attempt keeps its tariff, so that a new rate
 * changes no old price. */
struct tariff {
    struct rates rates; /* the rate that gives the highest price applies */
    bool by_billing;    /* Slurm's billing value, where there is one, replaces the rates */
    struct allotment smallest_node, largest_node;
    int64_t mem_per_cpu_mib; /* for an allotment that states no memory */
};

extern const struct schema tariff_schema;

/* The tariff for the jobs of an offer, in the unit of PAYER. It has at least one rate.
 *
 * If an admin has set a rate, only that applies. Each of its fields comes from the admin's rate for
 * the GPU model, or else from the admin's rate for the cluster, or else from the default of 1 per
 * GPU-hour. Without an admin's rate, each profile's most specific rate for the offer is taken. If
 * no profile has a rate either, an allocation whose unit is `billing` goes by Slurm's billing
 * value, and any other allocation pays 1 per GPU-hour.
 *
 * NODES say how large a whole node is. For a direct job give no nodes, and an offer with just its
 * `gpu` and `partition`. */
struct tariff tariff_for(struct arena *arena, struct rates rates, const struct allocation *payer,
                         const struct offer *offer, struct node_list nodes);

/* The price of an hour of a job that asked for SHAPE and was given GOT. It includes the usage
 * factor of the job's QoS. */
int64_t price_of_hour(const struct tariff *tariff, const struct shape *shape, struct allotment got);

/* Rounded to the nearest millionth. */
int64_t price_of_time(int64_t per_hour, int64_t milliseconds);

/* WHOLE * PART / PARTS, rounded towards zero. */
int64_t amount_share(int64_t whole, int64_t part, int64_t parts);

/* The unit in which profiles price an offer. NULL if no profile names a unit for the offer, or if
 * an admin has set a rate for it. */
const char *price_unit(struct rates rates, const char *cluster, const struct offer *offer);

/* The unit of the profiles' rates, if those rates go unused because PAYER is counted in another
 * unit; else NULL. */
const char *price_foreign_unit(struct rates rates, const struct allocation *payer);

#endif
