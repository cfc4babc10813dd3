/* The part of staging that gives a job its environment. */
#ifndef AGENT_ATTEMPT_ENVIRONMENT_H
#define AGENT_ATTEMPT_ENVIRONMENT_H

#include "attempt/seats.h"

/* Finds the build that the job's environment needs on OFFER, or asks for a new one. *FOLDER is that
 * build's folder once it is ready, and NULL for a job without such an environment.
 *
 * Returns 1, with the reason in ERR, while the job must wait for the build. ERROR_REFUSED means
 * that the environment cannot be had on this cluster. */
int environment_require(const struct seat_setup *job, const struct offer *offer,
                        const char **folder, struct error *err);

/* Links the attempt's folder to the folder of its BUILD, which may be NULL. */
int environment_link(const struct seat_setup *job, const char *build, struct error *err);

/* Shell lines that end the wrapper if BUILD, which may be NULL, is of no use on its node. */
const char *environment_check_lines(struct arena *arena, const char *build);

/* Adds to LINES, the shell lines of a seat's env.sh, those that put the job's built environment in
 * force, or that make it import its own copy of a project that `berth prepare` has installed. */
int environment_add_lines(const struct seat_setup *job, const char *seat, const char **lines,
                          struct error *err);

#endif
