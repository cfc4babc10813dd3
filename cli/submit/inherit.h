/* Which of the user's environment variables a job gets, under options such as --export and -v. */
#ifndef CLI_SUBMIT_INHERIT_H
#define CLI_SUBMIT_INHERIT_H

#include "script/header.h"

/* False for a variable that describes the user's own shell, host or job, such as $PWD or
 * $SLURM_*. */
bool variable_may_travel(const char *name);

/* NAME=VALUE for each variable that the header names and, with ALL, for each that the script reads.
 * Variables that belong to one machine, such as $PATH or $SCRATCH, are left for the login on the
 * cluster to set. */
struct texts inherit_variables(struct arena *arena, const struct header *header, const char *script,
                               bool all);

#endif
