/* What placement knows of the lab at one moment. */
#ifndef SERVER_CORE_MODEL_LAB_H
#define SERVER_CORE_MODEL_LAB_H

#include "core/credits/pricing.h"

/* An agent that has joined, with its last survey. */
struct site {
    int64_t agent_id;
    const char *cluster, *owner;
    bool shared, online;
    struct survey survey;
    int64_t surveyed_at;
    int64_t pending; /* its attempts that have not started */
};

struct lab {
    int64_t now;
    struct texts clusters;
    struct {
        LIST_OF(struct site);
    } sites;
    struct allocations allocations;
    struct rates rates;
    struct budgets budgets;
    struct texts unjoined; /* the clusters that nobody has an agent on */
};

extern const struct schema site_schema;

/* An agent serves its owner, and others only if an admin agreed; and only those whom its profile
 * lists. */
bool site_serves(const struct site *site, const char *user);

/* Whether the survey is recent enough to say what is free. */
bool site_is_fresh(const struct site *site, int64_t now);

struct site *lab_site(const struct lab *lab, int64_t agent_id);

/* The clusters as `berth clusters` shows them to USER. */
struct cluster_views lab_clusters(struct arena *arena, const struct lab *lab, const char *user);

#endif
