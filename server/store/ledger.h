/* The ledger, what jobs have used, and allocations' earlier periods. Writers hold the lock. */
#ifndef SERVER_STORE_LEDGER_H
#define SERVER_STORE_LEDGER_H

#include "core/credits/allocation.h"
#include "core/credits/ledger.h"
#include "core/credits/report.h"
#include "db/pool.h"

/* Adds an entry. A job's charge is split among the allocation's periods in which the use
 * happened. */
int store_entry_add(struct tx *tx, const struct entry *entry, struct error *err);

int store_use_add(struct tx *tx, const struct use *use, struct error *err);

/* Ends an expired allocation's period at the time ENDS, and writes off the credit that was unused
 * then. */
int store_period_close(struct tx *tx, int64_t allocation_id, int64_t ends, int64_t user_id,
                       struct error *err);

/* The newest entries first, below the id BEFORE unless that is 0. */
int store_entry_list(struct tx *tx, const struct report_scope *scope, int64_t before, int64_t limit,
                     struct entry_views *entries, struct error *err);

/* A statement for each allocation in the scope. */
int store_statements(struct tx *tx, const struct report_scope *scope, struct statements *statements,
                     struct error *err);

/* Of the allocation's current period. */
int store_period_details(struct tx *tx, int64_t allocation_id, struct period_details *details,
                         struct error *err);

#endif
