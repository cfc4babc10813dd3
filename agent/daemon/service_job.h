/* The agent as a job of the scheduler, for sites that allow no daemon and have no cron.
 *
 * Each job first queues the next, to start when it ends, however it ends. A job has a random
 * ticket, and only the one whose ticket is in service/job.json does anything. So a submission
 * that is repeated, or a job that is requeued, cannot make two chains of one. */
#ifndef AGENT_DAEMON_SERVICE_JOB_H
#define AGENT_DAEMON_SERVICE_JOB_H

#include "config/agent.h"

bool service_job_exists(struct arena *arena, const struct agent *agent);

/* Ends the chain and cancels its jobs. Returns 0 if there was none, and else 1. */
int service_job_end(struct arena *arena, const struct agent *agent, struct error *err);

/* What the job with the scheduler's ID does: it queues the next, and becomes the agent of DIR. It
 * returns only if it fails, or if the chain has passed from its TICKET. */
int service_job_run(struct arena *arena, const char *dir, const char *ticket, const char *id,
                    struct error *err);

#endif
