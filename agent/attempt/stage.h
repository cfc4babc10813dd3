/* Stages an attempt, which is to make its folder:
 *
 *     work/        the job's files, where it runs; or a link to an existing folder
 *     env.sh       for --env and --data
 *     environment  a link to the build of its environment; see environment/builds.h
 *     python/      after a `berth prepare`, what makes Python import the job's own code
 *     secrets.sh   until the attempt ends
 *     mask.json    to find the job's secrets in its output; see secrets.h
 *     log          empty, or with the agent's warnings
 *     inputs       a link to the job's $BERTH_INPUTS
 *     built        and others, to find what the job wrote; see files/written.h
 *     seat.N/      all of the above again, for each further task of a pack
 *     bounds.json  what may come back from an existing folder; see outputs.h
 *     unfinished   while work/ is still to be filled; no permit is written meanwhile
 *     batch        the script that the scheduler is given
 *     wrapper.sh   and the other scripts of agent/wrapper/; the stand-ins are in bin/
 *     enter        asks the scheduler for an interactive job
 *     attach       opens a shell beside a running job
 *
 * permit.h adds the permit. The wrapper adds arrived, left, unlaunched, shell, copy.o, copy.e,
 * and start.N, beat.N, launched.N and exit.N for each run; and in a pack, end for each task.
 * The job itself makes metrics.jsonl, which is its $BERTH_METRICS. */
#ifndef AGENT_ATTEMPT_STAGE_H
#define AGENT_ATTEMPT_STAGE_H

#include "attempt/submission.h"

#define UNFINISHED_FILE "unfinished"

/* The wrapper's exit statuses for what kept it from the gate. */
#define EXIT_NO_SPACE 75
#define EXIT_PURGED 76          /* its environment or a data set has lost files */
#define EXIT_OTHER_PROCESSOR 77 /* than the one that its environment was built for */

/* The files that the wrapper reads only once it has its permit. The last is NULL. */
extern const char *const wrapper_parts[];

/* Brings the job's files to the cluster, and makes the attempt's folder, replacing what was in it.
 * ERROR_UNAVAILABLE means that the server did not answer, and ERROR_BUSY says how far a transfer
 * has got. ERROR_INVALID and ERROR_REFUSED are the job's fault; other errors are this machine's.
 * Returns 1, with the reason in ERR, while the job waits for the build of its environment.
 *
 * It sets the submission's by_user. With `signers` it also sets its verified_order, for which it
 * needs our own SURVEY. The permit is then left to the watch loop, which counts the run. */
int stage_attempt(struct arena *arena, const struct agent *agent, struct client *client,
                  const struct order *order, const struct survey *survey, struct launch *launch,
                  struct submission *submission, struct error *err);

/* Builds the job folders that stage_attempt() left `unfinished`, once the order has the permit. It
 * fails in the same ways. */
int stage_rest(struct arena *arena, const struct agent *agent, struct client *client,
               const struct order *order, const struct submission *submission, struct error *err);

#endif
