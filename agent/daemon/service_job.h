/* The agent as a job of the scheduler, for sites that allow no daemon and have no cron.
 *
 * Each service job first queues the next, to start when the current one ends, however it ends. Each
 * job has a random ticket, and only the job whose ticket is in service/job.json does anything. So a
 * repeated submission or a requeued job cannot start a second series of jobs. */
#ifndef AGENT_DAEMON_SERVICE_JOB_H
#define AGENT_DAEMON_SERVICE_JOB_H

#include "config/agent.h"

bool service_job_exists(struct arena *arena, const struct agent *agent);

/* Stops the renewal, and cancels the service jobs. Returns 0 if there were none, and else 1. */
int service_job_end(struct arena *arena, const struct agent *agent, struct error *err);

/* The body of the service job with the scheduler's ID: it queues the next job, and then becomes the
 * agent of DIR. It returns only if it fails, or if TICKET is no longer in service/job.json. */
int service_job_run(struct arena *arena, const char *dir, const char *ticket, const char *id,
                    struct error *err);

#endif
