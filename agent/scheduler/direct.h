/* Direct jobs are the account's jobs that were submitted without Berth. This is the code for them
 * that all back ends share. Pure. */
#ifndef AGENT_SCHEDULER_DIRECT_H
#define AGENT_SCHEDULER_DIRECT_H

#include "scheduler/scheduler.h"

/* Adds RUN in the state of LISTED, with its texts made printable and cut to their limits. Leaves
 * out a job that still waits for its first start, and a run of Berth's own that has not ended. If
 * RUN has no attempt id, it is taken from the job's name. */
void direct_add(struct arena *arena, struct scheduler_records *runs, struct scheduler_record run,
                const struct scheduler_job *listed);

/* Adds JOB to runs->jobs, whether or not it has started, with the state and exit code of LISTED.
 * Berth's own jobs are left out. */
void direct_note_job(struct arena *arena, struct scheduler_records *runs, struct direct_job job,
                     const struct scheduler_job *listed);

/* How many jobs of a listing wait for their first start. Each task of an array is a job. */
int64_t direct_count_queued(const struct scheduler_records *runs);

/* Fills in what the scheduler's record of a run lacks: the member, the QoS surcharge and the GPU
 * model. Where the site sells cores, it converts the run's CPUs from threads to cores, as for
 * Berth's own jobs. */
void direct_complete(struct arena *arena, const struct profile *profile, struct node_infos nodes,
                     struct scheduler_record *run);

#endif
