/* Turns a cluster's nodes and rules into the offers that one user may use. Pure. */
#ifndef AGENT_SCHEDULER_SLURM_DISCOVER_H
#define AGENT_SCHEDULER_SLURM_DISCOVER_H

#include "scheduler/slurm/accounts.h"
#include "scheduler/slurm/nodes.h"

/* What discovery has read from Slurm. Anything that the site does not reveal is empty. */
struct slurm_site {
    const char *config;     /* scontrol show config */
    const char *partitions; /* scontrol -a -o show partition */
    struct slurm_accounts accounts;
    struct texts groups; /* the user's Unix groups */
    bool is_root;
};

/* One offer for each kind of node in each partition; the default partition's come first. */
struct offers slurm_discover_offers(struct arena *arena, struct slurm_nodes nodes,
                                    const struct slurm_site *site);

#endif
