/* Reads what Moab, or its ancestor Maui, prints. Where it schedules for TORQUE, only it knows why
 * a job waits. Pure. */
#ifndef AGENT_SCHEDULER_TORQUE_MOAB_H
#define AGENT_SCHEDULER_TORQUE_MOAB_H

#include "scheduler/name_map.h"
#include "scheduler/scheduler.h"

/* Jobs by number: "7" for TORQUE's "7.rudens". */
struct moab_queue {
    struct arena *arena;
    struct name_map wanted; /* of the eligible jobs, only these are kept */

    struct name_map eligible; /* gives the place, from 0 */
    struct name_map blocked;  /* gives one of the states */
    struct texts states;      /* "Idle", "Deferred", "BatchHold" */
    int64_t eligible_count;
    enum {
        MOAB_OTHER,
        MOAB_ELIGIBLE,
        MOAB_BLOCKED,
    } section;
};

struct moab_queue moab_queue_make(struct arena *arena, struct name_map wanted);

/* Adds a line of showq to a struct moab_queue; for a line_reader. */
void moab_read_showq(void *queue, const char *line);

/* Says where each waiting job stands. Returns the one that is next in line, or NULL. */
struct scheduler_job *moab_explain(struct arena *arena, const struct moab_queue *queue,
                                   struct listing *listing);

/* Adds the estimate in showstart's output, if it has one. */
void moab_read_showstart(struct arena *arena, const char *output, struct scheduler_job *listed);

#endif
