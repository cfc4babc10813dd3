/* Turns a cluster's nodes and limits into offers. Pure. */
#ifndef AGENT_SCHEDULER_SLURM_DISCOVER_H
#define AGENT_SCHEDULER_SLURM_DISCOVER_H

#include "scheduler/slurm/nodes.h"

#define QOS_FORMAT "format=Name,MaxWall,MaxTRESPU"

/* Each is empty where the site has no accounting, or does not let users ask. */
struct slurm_rules {
    const char *partitions;         /* scontrol -o show partition */
    const char *qos_table;          /* sacctmgr -nP show qos QOS_FORMAT */
    const char *account;            /* the user's default */
    const char *qos;                /* that account's default */
    struct texts accounts, all_qos; /* all that the user may name */
};

/* From `sacctmgr show user`: the default account, or "". */
const char *slurm_read_account(struct arena *arena, const char *output);

/* From `sacctmgr show assoc`: the accounts, and the QoS of the one that RULES names. */
void slurm_read_associations(struct arena *arena, const char *output, struct slurm_rules *rules);

/* One offer for each kind of node in each partition; the default partition's come first. */
struct offers slurm_discover_offers(struct arena *arena, struct slurm_nodes nodes,
                                    const struct slurm_rules *rules);

#endif
