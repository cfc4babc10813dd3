/* What placement knows of the lab: its agents and their surveys, and its credit. jobs/lab.h loads
 * this from the database. */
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
    int64_t pending; /* how many of the agent's attempts have not started */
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

/* Whether the agent runs USER's jobs. Its profile must list USER under `serves`; and unless USER
 * owns the agent, an admin must have shared it. */
bool site_serves(const struct site *site, const char *user);

/* Whether the survey is recent enough to say what is free. */
bool site_is_fresh(const struct site *site, int64_t now);

struct site *lab_site(const struct lab *lab, int64_t agent_id);

/* The clusters as `berth clusters` shows them to USER. */
struct cluster_views lab_clusters(struct arena *arena, const struct lab *lab, const char *user);

#endif
