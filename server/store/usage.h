/* What the lab has used, and its budgets. Both read the totals that triggers keep of `uses`. */
#ifndef SERVER_STORE_USAGE_H
#define SERVER_STORE_USAGE_H

#include "core/placement/budget.h"
#include "db/pool.h"

/* 0 and NULL do not filter. */
struct usage_filter {
    enum grouping by;
    int64_t since, until; /* both are included */
    int64_t user_id;
    const char *project, *cluster;
};

/* Months in their order; all else with the largest first. */
int store_usage(struct tx *tx, const struct usage_filter *filter, struct usages *usages,
                struct error *err);

/* The budgets with what is used of each, but without holds; budgets_load() adds those. */
int store_budget_list(struct tx *tx, struct budgets *budgets, struct error *err);
int store_live_sets(struct tx *tx, struct live_sets *sets, struct error *err);

/* USER_ID is 0 for a project's. Both take the lock. The second returns 0 if there was none. */
int store_budget_put(struct tx *tx, int64_t user_id, const struct budget *budget,
                     struct error *err);
int store_budget_remove(struct tx *tx, int64_t user_id, const struct budget *budget,
                        struct error *err);

#endif
