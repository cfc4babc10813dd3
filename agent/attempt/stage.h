/* Makes an attempt's folder:
 *
 *     work/        the job's files, where it runs; or a link to a folder that was there
 *     env.sh       for --env and --data
 *     secrets.sh   until the attempt ends
 *     mask.json    by which its secrets are found in its output; see secrets.h
 *     log          empty, or with the agent's warnings
 *     seat.N/      those five again, for each further task of a pack
 *     bounds.json  what may come back; see outputs.h
 *     unfinished   while work/ is still to be filled; it keeps the permit away
 *     batch        what the scheduler is given
 *     wrapper.sh
 *     enter        asks for an interactive job
 *     attach       opens a shell beside a running one
 *
 * permit.h adds the permit. The wrapper adds arrived, left, unlaunched, copy.o, copy.e, and
 * start.N, beat.N, launched.N and exit.N for each run; and in a pack, end for each task. */
#ifndef AGENT_ATTEMPT_STAGE_H
#define AGENT_ATTEMPT_STAGE_H

#include "attempt/submission.h"

#define UNFINISHED_FILE "unfinished"

/* Whatever is in the folder is replaced. ERROR_UNAVAILABLE is the server's silence; ERROR_INVALID
 * and ERROR_REFUSED are the job's fault; the rest are this machine's.
 *
 * It sets the submission's by_user, and with `signers` its warrant, for which it needs our own
 * SURVEY. The permit then waits for the watcher, which counts the run. NULL is failure. */
struct stager *stage_attempt(struct arena *arena, const struct agent *agent, struct client *client,
                             const struct order *order, const struct survey *survey,
                             struct launch *launch, struct submission *submission,
                             struct error *err);

/* After the scheduler has been called: unpacks the job's files, if that was put off. */
int stage_rest(struct stager *stager, struct error *err);

#endif
