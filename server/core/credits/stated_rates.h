/* The rates that agents' profiles state for their cluster.
 *
 * Any member can edit a profile, so no edit may make jobs cheaper. The first rates that a profile
 * states for a cluster are kept until an admin resets them. They count beside the rates of today's
 * profiles, and the highest price applies. */
#ifndef SERVER_CORE_CREDITS_STATED_RATES_H
#define SERVER_CORE_CREDITS_STATED_RATES_H

#include "berth/model/offer.h"

struct stated_rates {
    const char *cluster;
    const char *stated_by; /* the agent's owner */
    bool kept;
    struct rates rates;
};

struct stated_rates_list {
    LIST_OF(struct stated_rates);
};

extern const struct schema stated_rates_schema;

/* Fills KEPT with the survey's rates, and returns whether there are any. store_rates_keep() saves
 * them only if the cluster has no kept rates yet. */
bool stated_rates_to_keep(const struct survey *survey, const char *cluster, const char *owner,
                          struct stated_rates *kept);

/* Appends the profiles' rates to RATES, each marked with where it comes from. */
void stated_rates_add(struct arena *arena, struct rates *rates, struct stated_rates_list profiles);

#endif
