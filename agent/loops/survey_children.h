/* The survey loop's part in following children. Both functions act on a listing that has just been
 * taken, and make no query for an attempt without children. A failure is logged, and the next
 * listing tries again. */
#ifndef AGENT_LOOPS_SURVEY_CHILDREN_H
#define AGENT_LOOPS_SURVEY_CHILDREN_H

#include "loops/loop.h"

/* The orders of the attempts that may have children, among others. */
struct examined_orders {
    LIST_OF(const struct order *);
};

/* Whether the order cancels its attempt, or one of its seats. */
bool order_stops_any(const struct order *order);

/* Looks up in the scheduler's accounting the children that have left the queue, and adds them to
 * the listing, in ARENA. */
void recall_children(struct arena *arena, const struct agent *agent,
                     struct examined_orders examined, struct listing *listing);

/* Cancels the children of jobs that are to stop, and those that the scheduler will never start. */
void cancel_children(const struct agent *agent, struct examined_orders examined,
                     const struct listing *listing);

#endif
