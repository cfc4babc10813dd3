/* Reads what Moab, or its ancestor Maui, prints. Where it schedules for TORQUE, only it knows why
 * a job waits. Pure. */
#ifndef AGENT_SCHEDULER_TORQUE_MOAB_H
#define AGENT_SCHEDULER_TORQUE_MOAB_H

#include "scheduler/scheduler.h"

/* Jobs by number: "7" for TORQUE's "7.rudens". */
struct moab_queue {
    struct texts eligible; /* in the order of their priority */
    struct texts blocked;
    struct texts blocked_states; /* one for each: "Idle", "Deferred", "BatchHold" */
};

struct moab_queue moab_read_showq(struct arena *arena, const char *output);

/* Says where each waiting job stands. Returns the one that is next in line, or NULL. */
struct sighting *moab_explain(struct arena *arena, const struct moab_queue *queue,
                              struct listing *listing);

/* Adds the estimate in showstart's output, if it has one. */
void moab_read_showstart(struct arena *arena, const char *output, struct sighting *sighting);

#endif
