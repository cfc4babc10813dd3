/* The lab's own caps on a person or a project. GPU-hours are amounts. */
#ifndef SERVER_CORE_CREDITS_BUDGET_H
#define SERVER_CORE_CREDITS_BUDGET_H

#include "core/credits/allocation.h"
#include "core/model/job.h"

/* Whose budgets a job counts against. */
struct spender {
    const char *user, *project; /* the project may be NULL */
};

/* These are for one more attempt of a party, which holds the GPUs that it is expected to get for
 * its full time limit. A job runs once however many places it races in, so a party holds only for
 * as many attempts as it has jobs to run. */

/* The worst that stands in its way. */
struct obstacle budget_obstacle(struct arena *arena, struct budgets budgets,
                                const struct job_set *set, const struct shape *shape);

void budget_take(struct budgets budgets, const struct job_set *set, const struct shape *shape);

/* Adds to what each of the spender's budgets holds. */
void budget_hold(struct budgets budgets, struct spender spender, int64_t gpu_hours);

#endif
