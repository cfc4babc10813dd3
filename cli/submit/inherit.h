/* The caller's variables that a job gets, where its header or its command asks for that. */
#ifndef CLI_SUBMIT_INHERIT_H
#define CLI_SUBMIT_INHERIT_H

#include "script/header.h"

/* False for what describes the caller's own shell, host or job. */
bool variable_may_travel(const char *name);

/* NAME=VALUE for each that the header names; and with ALL, for each that the script reads. What
 * belongs to one machine, such as $PATH or $SCRATCH, is left to the login on the cluster. */
struct texts inherit_variables(struct arena *arena, const struct header *header, const char *script,
                               bool all);

#endif
