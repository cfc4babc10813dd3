/* Makes an attempt's folder:
 *
 *     work/        the job's files, where it runs; or a link to a folder of the user's own
 *     batch        what the scheduler is given
 *     wrapper.sh
 *     env.sh       for --env and --data
 *     secrets.sh   until the attempt ends
 *     permit       if this attempt may run the job
 *
 * The wrapper adds arrived, log, and start.N, beat.N, launched.N and exit.N for each run. */
#ifndef AGENT_ATTEMPT_STAGE_H
#define AGENT_ATTEMPT_STAGE_H

#include "scheduler/scheduler.h"

#define SECRETS_FILE "secrets.sh"

/* Whatever is in the folder is replaced. ERROR_UNAVAILABLE is the server's silence; ERROR_INVALID
 * and ERROR_REFUSED are the job's fault; the rest are this machine's. */
int stage_attempt(struct arena *arena, const struct agent *agent, struct client *client,
                  const struct order *order, struct launch *launch, struct error *err);

#endif
