/* Makes an attempt's folder:
 *
 *     work/        the job's files, where it runs; or a link to a folder that was there
 *     env.sh       for --env and --data
 *     secrets.sh   until the attempt ends
 *     log          empty, or with the agent's warnings
 *     seat.N/      those four again, for each further task of a pack
 *     batch        what the scheduler is given
 *     wrapper.sh
 *     enter        asks for an interactive job
 *     attach       opens a shell beside a running one
 *
 * permit.h adds the permit. The wrapper adds arrived, left, unlaunched, and start.N, beat.N,
 * launched.N and exit.N for each run; and in a pack, end for each task. */
#ifndef AGENT_ATTEMPT_STAGE_H
#define AGENT_ATTEMPT_STAGE_H

#include "scheduler/scheduler.h"

#define SECRETS_FILE "secrets.sh"

/* Whatever is in the folder is replaced. ERROR_UNAVAILABLE is the server's silence; ERROR_INVALID
 * and ERROR_REFUSED are the job's fault; the rest are this machine's. */
int stage_attempt(struct arena *arena, const struct agent *agent, struct client *client,
                  const struct order *order, struct launch *launch, bool *interactive,
                  struct error *err);

#endif
