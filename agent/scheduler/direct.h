/* Direct jobs: what their back ends have in common. Pure. */
#ifndef AGENT_SCHEDULER_DIRECT_H
#define AGENT_SCHEDULER_DIRECT_H

#include "scheduler/scheduler.h"

/* Adds RUN, in the state that the scheduler shows, with its texts made plain and cut to their
 * limits. A job that still waits for its first start is left out, and so is a run of Berth's own
 * until it has ended. Such a run gets its token from its name, if RUN has none. */
void direct_add(struct arena *arena, struct direct_runs *runs, struct direct_run run,
                const struct scheduler_job *listed);

/* For every job that the scheduler shows, whether or not it has started. Its state and exit code
 * are taken from SIGHTING. Berth's own jobs are left out. */
void direct_note_job(struct arena *arena, struct direct_runs *runs, struct direct_job job,
                     const struct scheduler_job *listed);

/* Adds what the scheduler's record of a job lacks: its member, its surcharge and the model of its
 * GPUs. Its CPUs are then counted as those of Berth's own jobs there are. */
void direct_complete(struct arena *arena, const struct profile *profile, struct node_infos nodes,
                     struct direct_run *run);

#endif
