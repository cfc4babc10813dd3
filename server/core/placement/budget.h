/* Budgets: the lab's own limits on the GPU-hours of a member or a project. GPU-hours are counted in
 * millionths, like amounts of credit. */
#ifndef SERVER_CORE_PLACEMENT_BUDGET_H
#define SERVER_CORE_PLACEMENT_BUDGET_H

#include "core/credits/allocation.h"
#include "core/model/job.h"

/* For each attempt that has not ended, a budget holds the GPUs that the attempt is expected to get,
 * for the rest of its time limit. A job runs once however many attempts race for it. So if a job
 * set has more attempts than its jobs can fill, only that many attempts count, the largest
 * first. */

struct live_attempt {
    struct shape shape;
    int64_t time_s, used_ms; /* as in a struct attempt */
    bool has_jobs;           /* a job in one of its seats has not ended */
};

/* A job set with its attempts that have not ended. */
struct live_set {
    const char *user, *project;
    bool has_ended;     /* the job has ended; not used for a group */
    int64_t pack;       /* 0 for a single job */
    int64_t free_tasks; /* counted only up to the number that these attempts could seat */
    struct {
        LIST_OF(struct live_attempt);
    } attempts;
};

struct live_sets {
    LIST_OF(struct live_set);
};

/* Adds what the sets' attempts hold to the budgets of their owners and projects. */
void budget_hold_live(struct arena *arena, struct budgets budgets, struct live_sets sets);

/* Why the budgets do not allow the set one more attempt of that shape. A budget that is too small
 * for the attempt is named before a budget that other jobs merely hold. */
struct obstacle budget_obstacle(struct arena *arena, struct budgets budgets,
                                const struct job_set *set, const struct shape *shape);

/* Adds to the budgets the GPU-hours that a newly placed attempt of that shape holds. */
void budget_take(struct budgets budgets, const struct job_set *set, const struct shape *shape);

#endif
