/* Reads what Slurm prints about nodes. Pure. */
#ifndef AGENT_SCHEDULER_SLURM_NODES_H
#define AGENT_SCHEDULER_SLURM_NODES_H

#include "scheduler/scheduler.h"

/* Features come last: they can contain a '|'. An empty width keeps a field from being cut. */
#define SINFO_FORMAT                                                                               \
    "NodeList:|,Partition:|,Available:|,Time:|,DefaultTime:|,StateLong:|,Gres:|,GresUsed:|,"       \
    "CPUsState:/,SocketCoreThread:|,Memory:|,AllocMem:|,Features:"

/* A row: a node in one partition, with one type of GPU or none. A node can have several rows. */
struct slurm_node {
    const char *name, *partition;
    bool is_default, is_up; /* both are about the partition */
    int64_t max_time_s, default_time_s;
    const char *gres; /* the GPUs' type, or NULL */
    struct texts features, gres_names;
    int64_t sockets, cores; /* in all; 0 if not known */
    struct nodes size;
    size_t first_alike; /* index of the first row that differs at most in its name and size */
};

struct slurm_nodes {
    LIST_OF(struct slurm_node);
};

struct slurm_nodes slurm_read_sinfo(struct arena *arena, const char *output);

#endif
