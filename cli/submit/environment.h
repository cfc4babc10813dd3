/* `--env FILE`. The environment's files travel among the job's own, and the spec names them by one
 * digest, so that an agent knows at once whether it has built them. */
#ifndef CLI_SUBMIT_ENVIRONMENT_H
#define CLI_SUBMIT_ENVIRONMENT_H

#include "submit/draft.h"

/* The value of --env, into a const char *: a name, or a file of a known kind. */
parse_fn parse_environment;

/* If the spec's --env is a file, adds what the environment is made from to the draft's files, even
 * what an ignore rule leaves out, and sets the spec's `environment`. A job that runs in place gets
 * only those files. */
int environment_add(struct arena *arena, struct draft *draft, struct error *err);

/* For a spec that keeps an earlier job's files. Fails if it has been given another environment's
 * file, which would have to be among those. */
int environment_check_kept(const struct spec *spec, struct error *err);

#endif
