/* Makes an attempt's folder:
 *
 *     work/        the job's files, where it runs
 *     batch        what the scheduler is given
 *     wrapper.sh
 *     permit       if this attempt may run the job
 *
 * The wrapper adds arrived, log, and start.N, beat.N, launched.N and exit.N for each run. */
#ifndef AGENT_ATTEMPT_STAGE_H
#define AGENT_ATTEMPT_STAGE_H

#include "scheduler/scheduler.h"

/* Whatever is in the folder is replaced. ERROR_UNAVAILABLE is the server's silence; ERROR_INVALID
 * and ERROR_REFUSED are the job's fault; the rest are this machine's. */
int stage_attempt(struct arena *arena, const struct agent *agent, struct client *client,
                  const struct order *order, struct launch *launch, struct error *err);

#endif
