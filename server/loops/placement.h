/* A round of placement goes through all job sets that have not started, the oldest first.
 *
 * It takes the lock for a few sets at a time, so that submissions and reports get in between. Room
 * that appears in the middle of a round can therefore go to a younger job. */
#ifndef SERVER_LOOPS_PLACEMENT_H
#define SERVER_LOOPS_PLACEMENT_H

#include "loops/loop.h"

/* A set whose placement fails does not stop the round. ERR is the first failure. */
int placement_round(struct worker *worker, struct error *err);

#endif
