/* Chains. A party is blocked until the jobs that it comes after have ended, and their agents have
 * listed the files that it takes from them. A job that is resumed takes its own in the same way. */
#ifndef SERVER_JOBS_CHAIN_H
#define SERVER_JOBS_CHAIN_H

#include "store/inputs.h"

/* The jobs whose files a new job of USER_ID takes. If one of them is private, so is the SPEC. It
 * refuses an id that no job or group has, and a request for a colleague's files. */
int chain_plan(struct tx *tx, int64_t user_id, struct spec *spec, struct predecessors *predecessors,
               struct error *err);

/* Says what a blocked party waits for, or cancels it, or unblocks it. In the last case it returns
 * 1, and the party must be loaded anew; PROBLEM is then NULL, or why it can never run. */
int chain_advance(struct tx *tx, struct party *party, const char **problem, struct error *err);

#endif
