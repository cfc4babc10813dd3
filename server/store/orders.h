/* An agent's orders. They have a version, which rises with each change. An attempt notes the
 * version at which its own order last changed, so that a poll gets only what is new to the agent.
 */
#ifndef SERVER_STORE_ORDERS_H
#define SERVER_STORE_ORDERS_H

#include "berth/wire/protocol.h"
#include "db/pool.h"

/* In SQL, the versions of data sets that a row of "jobs" needs, as a JSON array. */
#define JOB_DATA_VERSIONS "jsonb_path_query_array(needs, '$.data[*] ? (@ like_regex \":\")')"

/* Raises the version of an agent's orders, which ends its long poll. This suffices for fetches,
 * data sets and builds, which each answer has in full. */
int store_orders_changed(struct tx *tx, int64_t id, struct error *err);

/* store_orders_changed(), for each of these agents. */
int store_orders_changed_for(struct tx *tx, struct texts ids, struct error *err);

/* Runs a statement whose rows are agents' ids, and calls store_orders_changed() for each. */
int store_orders_changed_by(struct tx *tx, struct query statement, struct error *err);

/* store_orders_changed(), for a change of one attempt's order. The caller has the lock. */
int store_order_changed(struct tx *tx, int64_t agent_id, const char *attempt_id, struct error *err);

/* The agent's attempts that have not been handed over to it yet. */
int store_orders_unsent(struct tx *tx, int64_t id, struct texts *attempt_ids, struct error *err);

/* Fills in the version, and the page of orders that POLL asks for. An attempt has an order from
 * when it is handed over until it ends. */
int store_orders_load(struct tx *tx, int64_t id, const struct poll *poll, struct orders *orders,
                      struct error *err);

#endif
