/* --after and --from: a party is blocked until the jobs that it comes after have succeeded. */
#ifndef SERVER_JOBS_CHAIN_H
#define SERVER_JOBS_CHAIN_H

#include "store/parties.h"

/* Refuses an id that no job or group has. */
int chain_check(struct tx *tx, const struct policy *policy, struct error *err);

/* Says what a blocked party waits for, or cancels it, or unblocks it. In the last case it returns
 * 1, and the party must be loaded anew. */
int chain_advance(struct tx *tx, struct party *party, struct error *err);

#endif
