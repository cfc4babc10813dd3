/* A survey is up to a poll old, so it shows as free the nodes that Berth has since sent jobs to.
 * Placement takes those attempts off the survey first. */
#ifndef SERVER_CORE_PLACEMENT_UNSEEN_H
#define SERVER_CORE_PLACEMENT_UNSEEN_H

#include "core/model/lab.h"

/* An attempt that a survey may have missed: it started lately, or its scheduler has not yet said
 * why it waits. */
struct sent {
    int64_t agent_id;
    const char *cluster, *offer;
    struct shape shape;
    int64_t started_at; /* or 0 */
};

struct sent_attempts {
    LIST_OF(struct sent);
};

extern const struct schema sent_schema;

/* Takes the attempt's nodes off what is free, in each survey of its cluster that has not seen it.
 */
void lab_deduct(struct arena *arena, struct lab *lab, const struct sent *sent);

#endif
