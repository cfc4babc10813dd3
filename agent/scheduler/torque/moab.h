/* Reads what Moab, or its ancestor Maui, prints. Where Moab schedules for TORQUE, only Moab knows
 * why a job waits. Pure. */
#ifndef AGENT_SCHEDULER_TORQUE_MOAB_H
#define AGENT_SCHEDULER_TORQUE_MOAB_H

#include "scheduler/name_map.h"
#include "scheduler/scheduler.h"

/* The output of showq. The maps are keyed by a job's number: "7" for TORQUE's "7.rudens". */
struct moab_queue {
    struct arena *arena;
    struct name_map wanted; /* of the eligible jobs, only these are kept */

    struct name_map eligible; /* the job's position in the queue, from 0 */
    struct name_map blocked;  /* an index into states */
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

/* Sets the detail of each pending job to its position in Moab's queue, or to why it is blocked.
 * Returns the job that is nearest to the front, or NULL. */
struct scheduler_job *moab_explain(struct arena *arena, const struct moab_queue *queue,
                                   struct listing *listing);

/* Adds the estimate in showstart's output, if it has one. */
void moab_read_showstart(struct arena *arena, const char *output, struct scheduler_job *listed);

#endif
