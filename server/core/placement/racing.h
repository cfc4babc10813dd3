/* Decides where a job set queues, and when one of its attempts moves. */
#ifndef SERVER_CORE_PLACEMENT_RACING_H
#define SERVER_CORE_PLACEMENT_RACING_H

#include "core/model/lab.h"
#include "core/state/machine.h"

/* Returns true, and fills EVENT, if something should happen next to a set with jobs that have not
 * started. The caller applies the event and asks again. A new attempt gets ATTEMPT_ID, and its
 * nodes and credit are taken off what LAB has free. */
bool placement_decide(struct arena *arena, struct lab *lab, const struct job_set *set,
                      const char *attempt_id, struct event *event);

#endif
