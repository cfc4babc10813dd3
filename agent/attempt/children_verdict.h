/* What the children of one seat mean for its job. Pure. */
#ifndef AGENT_ATTEMPT_CHILDREN_VERDICT_H
#define AGENT_ATTEMPT_CHILDREN_VERDICT_H

#include "attempt/children.h"

/* The job that sent them. Its own run has ended. */
struct parent {
    int64_t seat;
    const char *name;
    int64_t ended_ms;
    bool is_cancelled; /* through Berth */
    struct own_end end;
};

/* Of SEAT, or of all seats if that is NONE. A range of tasks counts as one. */
int64_t children_unfinished(const struct known_children *children, int64_t seat);

/* Whether it reached its time limit, and had sent a job to go on in its place. */
bool children_continue(const struct known_children *children, const struct parent *parent);

/* How the job ends, once all its children have. */
struct own_end children_verdict(struct arena *arena, const struct known_children *children,
                                const struct parent *parent);

#endif
