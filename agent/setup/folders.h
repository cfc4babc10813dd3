/* Chooses the agent's own folder. An account can have several agents: one home folder may serve two
 * clusters, two labs, or a whole lab's members. */
#ifndef AGENT_SETUP_FOLDERS_H
#define AGENT_SETUP_FOLDERS_H

#include "berth/wire/setup.h"
#include "config/agent.h"

/* Agents as agent_locate() gives them. One that has not joined has no identity.cluster. */
struct agents {
    LIST_OF(struct agent);
};

/* Those of this account that have a folder. */
struct agents folders_list(struct arena *arena);

/* Whether the CREDENTIALS are for the lab of the plan. Its address or its authority may have been
 * replaced, but not both. */
bool is_same_lab(const struct setup_plan *plan, const struct credentials *credentials);

/* The lab's name for this cluster, if one of the user's AGENTS serves it already; else NULL.
 * CLUSTER_ID is as in struct profile. */
const char *folders_cluster_here(struct arena *arena, struct agents agents,
                                 const struct setup_plan *plan, const char *cluster_id);

/* Gives the user's agent for the cluster NAME, or else one in a folder that is free. Fails if that
 * would make a second agent for this cluster, or run another cluster's agent here. */
int folders_choose(struct arena *arena, struct agents agents, const struct setup_plan *plan,
                   const char *name, const char *cluster_id, struct agent *agent,
                   struct error *err);

#endif
