/* What the lab has used, and its budgets. Both come from the totals that triggers keep of the table
 * `uses`. */
#ifndef SERVER_STORE_USAGE_H
#define SERVER_STORE_USAGE_H

#include "core/credits/report.h"
#include "core/placement/budget.h"
#include "db/pool.h"

/* 0 and NULL do not filter. */
struct usage_filter {
    enum grouping by;
    struct report_scope scope;
    int64_t user_id;
    const char *project;
};

/* Months are sorted by date; every other grouping has the most GPU-hours first. */
int store_usage(struct tx *tx, const struct usage_filter *filter, struct usages *usages,
                struct error *err);

/* The budgets with what is used of each, but without holds; budgets_load() adds those. */
int store_budget_list(struct tx *tx, struct budgets *budgets, struct error *err);

/* The job sets that some budget covers, and that have attempts under way. There can be thousands,
 * so a shape has only its GPUs and its time limit. */
int store_live_sets(struct tx *tx, struct live_sets *sets, struct error *err);

/* USER_ID is 0 for a project's budget. Both take the lock. Removing returns 0 if there was no such
 * budget. */
int store_budget_put(struct tx *tx, int64_t user_id, const struct budget *budget,
                     struct error *err);
int store_budget_remove(struct tx *tx, int64_t user_id, const struct budget *budget,
                        struct error *err);

#endif
