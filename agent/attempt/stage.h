/* Makes an attempt's folder:
 *
 *     work/        the job's files, where it runs; or a link to a folder that was there
 *     env.sh       for --env and --data
 *     secrets.sh   until the attempt ends
 *     mask.json    by which its secrets are found in its output; see secrets.h
 *     log          empty, or with the agent's warnings
 *     inputs       a link to its $BERTH_INPUTS
 *     built        and others, by which its outputs are found; see files/written.h
 *     seat.N/      all those again, for each further task of a pack
 *     bounds.json  what may come back from a folder that was there; see outputs.h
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

/* Brings the job's files to the cluster, and makes its folder; what was in that is replaced.
 * ERROR_UNAVAILABLE is the server's silence, and ERROR_BUSY says how far a transfer has got.
 * ERROR_INVALID and ERROR_REFUSED are the job's fault; the rest are this machine's.
 *
 * It sets the submission's by_user, and with `signers` its warrant, for which it needs our own
 * SURVEY. The permit then waits for the watcher, which counts the run. */
int stage_attempt(struct arena *arena, const struct agent *agent, struct client *client,
                  const struct order *order, const struct survey *survey, struct launch *launch,
                  struct submission *submission, struct error *err);

/* For an attempt that is still unfinished, once its order has the permit: builds its jobs' folders.
 * It fails in the same ways. */
int stage_rest(struct arena *arena, const struct agent *agent, struct client *client,
               const struct order *order, const struct submission *submission, struct error *err);

#endif
