/* Makes jobs wait for their dependencies. A job set is blocked until the jobs that it comes after
 * have ended, and their agents have listed the files that it takes from them. A job that is resumed
 * takes the files of its own last try in the same way. */
#ifndef SERVER_JOBS_CHAIN_H
#define SERVER_JOBS_CHAIN_H

#include "store/inputs.h"

/* Records what a blocked set waits for, or cancels it, or unblocks it. Returns 1 if it unblocked
 * the set, which the caller must then load again. PROBLEM is then NULL, or why the set can never
 * run. */
int chain_advance(struct tx *tx, struct job_set *set, const char **problem, struct error *err);

#endif
