/* Writes a build's scripts, and runs them as a job of the agent's own: on the offer that has
 * network, which may be the login node. The job has no gate, since a build that ran twice would
 * only waste time. */
#ifndef AGENT_ENVIRONMENT_BUILD_JOB_H
#define AGENT_ENVIRONMENT_BUILD_JOB_H

#include "environment/builds.h"

/* The offer to build on, or NULL if the profile allows none. */
const struct offer *build_offer(const struct profile *profile);

/* Writes the scripts and their settings into the build's folder. CUDA may be NULL. */
int build_write_scripts(struct arena *arena, const struct agent *agent, const struct build *build,
                        const struct environment_file *file, const char *cuda, struct texts pins,
                        struct error *err);

/* Fails as the scheduler's submit() does. SURVEY may be NULL. */
int build_submit(struct arena *arena, const struct agent *agent, const struct survey *survey,
                 const struct build *build, struct error *err);

/* Writes into FOLDER the Python code that makes a job import its own copy of a project that
 * `berth prepare` has installed. FOLDER then goes on the job's PYTHONPATH. */
int own_code_write_hook(struct arena *arena, const char *folder, struct error *err);

#endif
