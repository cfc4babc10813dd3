/* A survey is up to one survey interval old, so it shows as free the nodes that Berth has since
 * sent jobs to. Placement takes those attempts off the survey first. */
#ifndef SERVER_CORE_PLACEMENT_UNSEEN_H
#define SERVER_CORE_PLACEMENT_UNSEEN_H

#include "core/model/lab.h"

/* An attempt that a survey may have missed: the attempt started recently, or its scheduler has not
 * yet given a reason why it waits. */
struct sent_attempt {
    int64_t agent_id;
    const char *cluster, *offer;
    struct shape shape;
    int64_t started_at; /* or 0 */
};

struct sent_attempts {
    LIST_OF(struct sent_attempt);
};

extern const struct schema sent_schema;

/* Takes the attempt's nodes off what is free, in each survey of its cluster that is too old to show
 * the attempt. An attempt that finds no room is added to the offer's queue instead. */
void lab_deduct(struct arena *arena, struct lab *lab, const struct sent_attempt *sent);

#endif
