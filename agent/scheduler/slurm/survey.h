/* Relates Slurm's nodes, queue and reservations to a profile's offers. Pure. */
#ifndef AGENT_SCHEDULER_SLURM_SURVEY_H
#define AGENT_SCHEDULER_SLURM_SURVEY_H

#include "scheduler/slurm/nodes.h"
#include "scheduler/slurm/queue.h"

struct slurm_state {
    struct slurm_nodes nodes;
    struct slurm_queue queue;
    const char *reservations; /* scontrol -o show reservation, in UTC */
    int64_t now;
};

void slurm_fill_survey(struct arena *arena, const struct slurm_state *state,
                       const struct listing *listing, struct survey *survey);

#endif
