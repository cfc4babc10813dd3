/* Places one job set: asks core/placement/ where it should queue, and applies each answer until
 * there is nothing left to change. loops/placement.c calls this for all job sets that wait. */
#ifndef SERVER_JOBS_PLACER_H
#define SERVER_JOBS_PLACER_H

#include "core/model/lab.h"
#include "db/pubsub.h"

/* LAB must have been loaded under the lock. The nodes and credit of new attempts are taken off what
 * LAB has free. */
int placer_place(struct tx *tx, struct lab *lab, struct reference what, struct error *err);

/* Calls placer_place() after a change to a job of USER_ID. This loads the lab itself, and also
 * wakes the placement loop for the other jobs. */
int placer_place_now(struct tx *tx, int64_t user_id, struct reference what, struct error *err);

#endif
