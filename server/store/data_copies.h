/* Data sets as agents see them: their orders, their listings of added paths, and their copies. */
#ifndef SERVER_STORE_DATA_COPIES_H
#define SERVER_STORE_DATA_COPIES_H

#include "berth/wire/protocol.h"
#include "db/pool.h"

/* Fills in the orders' `data`. The attempts must be in ORDERS already. */
int store_data_orders(struct tx *tx, int64_t agent_id, struct orders *orders, struct error *err);

/* The version REFERENCE, and the id of its tree if it was pushed. ERROR_REFUSED unless the job
 * names that version, and its owner may still use it. */
int store_data_of_job(struct tx *tx, int64_t job_id, const char *reference,
                      struct data_version *version, int64_t *tree_id, struct error *err);

/* Stores the answer to a listing. A version whose place has a problem is removed. ERROR_NOT_FOUND
 * unless the listing is this agent's, and has no answer yet. */
int store_data_listed(struct tx *tx, int64_t agent_id, int64_t fetch_id,
                      const struct data_contents *contents, struct error *err);

/* Replaces what is known of the agent's copies. */
int store_data_inventory(struct tx *tx, int64_t agent_id, const struct data_inventory *inventory,
                         struct error *err);

/* Has the agents on CLUSTERS remove their copies of a set: all agents, or only those of OWNER_ID if
 * that is not 0. Returns how many agents have such a copy. */
int store_data_copies_remove(struct tx *tx, int64_t set_id, struct texts clusters, int64_t owner_id,
                             struct error *err);

/* Has the agents remove the copies that are of no more use. The caller must hold the lock. */
int store_data_copies_review(struct tx *tx, struct error *err);

#endif
