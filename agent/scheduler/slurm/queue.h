/* Reads what squeue prints about everyone's pending jobs, and sums them by what they ask for, so
 * that a long queue costs little memory. Pure. */
#ifndef AGENT_SCHEDULER_SLURM_QUEUE_H
#define AGENT_SCHEDULER_SLURM_QUEUE_H

#include "scheduler/name_map.h"

/* The constraint comes last: it can contain a '|'. */
#define PENDING_FORMAT "Partition:|,Reason:|,tres-alloc:|,ArrayTaskID:|,Feature:"

/* Jobs that wait for the same nodes. */
struct slurm_demand {
    struct texts partitions;
    bool needs_gpus;
    const char *gres, *constraint; /* gres may be NULL */
    int64_t jobs;
};

struct slurm_queue {
    LIST_OF(struct slurm_demand);
    struct arena *arena;
    struct name_map demand_by_request;
};

struct slurm_queue slurm_queue_make(struct arena *arena);

/* A line_reader's function, whose context is the queue. */
void slurm_queue_add(void *queue, const char *line);

#endif
