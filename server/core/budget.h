/* The lab's own caps on a person or a project. GPU-hours are amounts. */
#ifndef SERVER_CORE_BUDGET_H
#define SERVER_CORE_BUDGET_H

#include "core/allocation.h"

/* Whose budgets a job counts against. */
struct spender {
    const char *user, *project; /* the project may be NULL */
};

/* The GPU-hours of a shape's full time limit. */
int64_t budget_need(const struct shape *shape);

/* The worst that stands in the way of holding NEED more. HELD is what the same job holds already:
 * it runs only once, so its attempts count as the largest of them. */
struct obstacle budget_obstacle(struct arena *arena, struct budgets budgets, struct spender spender,
                                int64_t need, int64_t held);

/* Adds to what each of the spender's budgets holds. */
void budget_hold(struct budgets budgets, struct spender spender, int64_t gpu_hours);

#endif
