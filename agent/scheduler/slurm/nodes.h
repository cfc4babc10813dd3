/* Reads what Slurm prints about nodes and queues, and relates it to offers. Pure. */
#ifndef AGENT_SCHEDULER_SLURM_NODES_H
#define AGENT_SCHEDULER_SLURM_NODES_H

#include "scheduler/scheduler.h"

/* Features come last: they can hold a '|'. An empty width keeps a field from being cut. */
#define SINFO_FORMAT                                                                               \
    "NodeList:|,Partition:|,Available:|,Time:|,DefaultTime:|,StateLong:|,Gres:|,GresUsed:|,"       \
    "CPUsState:|,Memory:|,AllocMem:|,Features:"
#define PENDING_FORMAT "Partition:|,Reason:|,tres-alloc:|,Feature:"

/* A node in one partition, with one type of GPU or none. A node can have several of these. */
struct slurm_node {
    const char *name, *partition;
    bool is_default; /* the partition */
    int64_t max_time_s, default_time_s;
    const char *gres; /* the GPUs' type, or NULL */
    struct texts features, gres_names;
    struct nodes size;
};

struct slurm_nodes {
    LIST_OF(struct slurm_node);
};

struct slurm_nodes slurm_read_sinfo(struct arena *arena, const char *output);

/* Fills in the survey. PENDING is squeue's output in PENDING_FORMAT, for all users. */
void slurm_fill_survey(struct arena *arena, struct slurm_nodes nodes, const char *pending,
                       const struct listing *listing, struct survey *survey);

#endif
