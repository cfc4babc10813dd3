/* Allocations, and the balances that the sites themselves report. */
#ifndef SERVER_STORE_CREDITS_H
#define SERVER_STORE_CREDITS_H

#include "core/credits/forecast.h"
#include "core/credits/site_balance.h"
#include "db/pool.h"

/* The allocations as they are stored. Most callers want allocations_load() of jobs/allocations.h,
 * which also renews them. */
int store_allocation_list(struct tx *tx, struct allocations *allocations, struct error *err);

/* Adds the allocation; or if it exists, saves its unit, dates, overdraft and renewal. Fills in the
 * allocation's id. Its granted, spent and held amounts change only through the ledger. */
int store_allocation_save(struct tx *tx, struct allocation *allocation, struct error *err);

/* What jobs have been charged to the allocation for the time after SINCE. */
int store_spent_since(struct tx *tx, int64_t allocation_id, int64_t since, int64_t *amount,
                      struct error *err);

/* The allocation's totals for each day of the time ZONE, from its start until today; at most the
 * last LIMIT_PAGE. */
int store_allocation_days(struct tx *tx, int64_t id, const char *zone, struct day_views *days,
                          struct error *err);

/* A report with a problem leaves the agent's earlier balances as they were. */
int store_balance_report_put(struct tx *tx, int64_t agent_id, const struct balance_report *report,
                             struct error *err);

/* The latest balance report of each agent that is not revoked and whose owner is not disabled. */
int store_balance_reports(struct tx *tx, struct agent_balances_list *reports, struct error *err);

#endif
