/* Reads sbatch's answer. Pure. */
#ifndef AGENT_SCHEDULER_SLURM_SBATCH_H
#define AGENT_SCHEDULER_SLURM_SBATCH_H

#include "scheduler/scheduler.h"

/* The new job's id from `sbatch --parsable`, or an error as scheduler.submit describes. */
int slurm_read_sbatch(struct arena *arena, const struct process_result *result, const char **id,
                      struct error *err);

#endif
