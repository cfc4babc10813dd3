/* What placement knows of the lab: its agents and their surveys, and its credit. jobs/lab.h loads
 * this from the database. */
#ifndef SERVER_CORE_MODEL_LAB_H
#define SERVER_CORE_MODEL_LAB_H

#include "berth/wire/clusters.h"
#include "berth/wire/environments.h"
#include "core/credits/pricing.h"

/* An agent that has joined, with its last survey. */
struct lab_agent {
    int64_t agent_id;
    const char *cluster, *owner;
    bool shared, online;
    struct survey survey;
    int64_t surveyed_at;
    int64_t pending;           /* how many of the agent's attempts have not started */
    struct build_views builds; /* its environments, with only what placement goes by */
};

struct lab {
    int64_t now;
    struct texts clusters;
    struct {
        LIST_OF(struct lab_agent);
    } agents;
    struct allocations allocations;
    struct rates rates;
    struct budgets budgets;
    struct texts unjoined; /* the clusters that nobody has an agent on */
};

/* How many GPUs of one kind the lab's running jobs have on a cluster. */
struct used_gpus {
    const char *cluster, *model; /* the model may be NULL */
    int64_t memory_gb;           /* 0 if it is not known, as for a direct job */
    int64_t gpus;
};

struct used_gpus_list {
    LIST_OF(struct used_gpus);
};

extern const struct schema lab_agent_schema;

/* Whether the agent runs USER's jobs. Its profile must list USER under `serves`; and unless USER
 * owns the agent, an admin must have shared it. */
bool lab_agent_serves(const struct lab_agent *agent, const char *user);

/* Whether the agent's survey is recent enough to say what is free. */
bool lab_agent_is_fresh(const struct lab_agent *agent, int64_t now);

/* NULL if the lab was loaded without that agent. */
struct lab_agent *lab_agent_find(const struct lab *lab, int64_t agent_id);

/* The clusters as `berth clusters` shows them to USER. */
struct cluster_views lab_clusters(struct arena *arena, const struct lab *lab, const char *user);

/* Sets `ours` in the clusters' rows of GPUs. GPUs of an unknown size go to the first rows of their
 * model that have room, so they must come last in ALL_USED. */
void clusters_add_ours(struct cluster_views clusters, struct used_gpus_list all_used);

/* How many direct jobs wait for their first start. The history has those only once they start. */
int64_t lab_direct_queued(const struct lab *lab);

#endif
