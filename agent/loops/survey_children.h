/* The surveyor's part in following children. Both act on a listing that has just been taken, and
 * make no query for an attempt without children. A failure is logged, and the next listing tries
 * again. */
#ifndef AGENT_LOOPS_SURVEY_CHILDREN_H
#define AGENT_LOOPS_SURVEY_CHILDREN_H

#include "loops/loop.h"

/* Adds to the listing, in ARENA, the children that have left the queue for the scheduler's records.
 */
void recall_children(struct arena *arena, const struct agent *agent, const struct orders *orders,
                     struct listing *listing);

/* Cancels the children of jobs that are to stop, and those that the scheduler will never start. */
void cancel_children(const struct agent *agent, const struct orders *orders,
                     const struct listing *listing);

#endif
