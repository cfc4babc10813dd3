/* How the children of one seat change the outcome of that seat's job. Pure. */
#ifndef AGENT_ATTEMPT_CHILDREN_OUTCOME_H
#define AGENT_ATTEMPT_CHILDREN_OUTCOME_H

#include "attempt/children.h"

/* The job that submitted the children. Its own run has ended. */
struct parent {
    int64_t seat;
    const char *name;
    int64_t ended_ms;
    bool is_cancelled; /* through Berth */
    struct own_end end;
};

/* Counts the unfinished children of SEAT, or of all seats if SEAT is NONE. A range of tasks counts
 * as one child. */
int64_t children_unfinished(const struct known_children *children, int64_t seat);

/* Whether the parent reached its time limit, and had submitted a job to continue its work. */
bool children_continue(const struct known_children *children, const struct parent *parent);

/* How the parent's job ends, once all its children have ended. */
struct own_end children_outcome(struct arena *arena, const struct known_children *children,
                                const struct parent *parent);

#endif
