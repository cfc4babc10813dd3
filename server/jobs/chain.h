/* Chains. A party is blocked until the jobs that it comes after have ended, and their agents have
 * listed the files that it takes from them. A job that is resumed takes its own in the same way. */
#ifndef SERVER_JOBS_CHAIN_H
#define SERVER_JOBS_CHAIN_H

#include "store/inputs.h"

/* Says what a blocked party waits for, or cancels it, or unblocks it. In the last case it returns
 * 1, and the party must be loaded anew; PROBLEM is then NULL, or why it can never run. */
int chain_advance(struct tx *tx, struct job_set *set, const char **problem, struct error *err);

#endif
