/* Clusters, their agents, leases, surveys and orders. */
#ifndef SERVER_STORE_AGENTS_H
#define SERVER_STORE_AGENTS_H

#include "core/model/lab.h"
#include "db/pool.h"

/* Replaces NAME with the lab's spelling of it. Fails with a list of the lab's clusters. */
int store_cluster_find(struct tx *tx, const char **name, struct error *err);

/* Also makes the cluster if it is new. If the owner has an agent there that never joined, that
 * agent's id is reused. */
int store_agent_add(struct tx *tx, int64_t owner_id, const struct new_agent *agent, int64_t *id,
                    struct error *err);
int store_agent_list(struct tx *tx, struct agent_views *agents, struct error *err);
int store_agent_owner(struct tx *tx, int64_t id, int64_t *owner_id, struct error *err);
int store_agent_revoke(struct tx *tx, int64_t id, struct error *err);

/* A lease lets only one copy of an agent act. Fails with ERROR_CONFLICT if a copy other than SENDER
 * has the lease. */
int store_lease_check(struct tx *tx, int64_t id, const struct agent_instance *sender,
                      struct error *err);

struct lease {
    int64_t version; /* of the agent's orders */
    int64_t lease_s, polls;
};

/* Takes or renews the lease for SENDER, and counts the poll. */
int store_lease_renew(struct tx *tx, int64_t id, const struct agent_instance *sender,
                      struct lease *lease, struct error *err);

/* For an agent that has closed its long poll. It counts as offline until it polls again, but keeps
 * the lease, as it may still be acting. */
int store_agent_hung_up(struct tx *tx, int64_t id, struct error *err);

int store_survey_put(struct tx *tx, int64_t id, const struct survey *survey, struct error *err);

/* Raises the version of an agent's orders, which ends its long poll. */
int store_orders_changed(struct tx *tx, int64_t id, struct error *err);

/* The agent's attempts that have not been handed over to it yet. */
int store_orders_unsent(struct tx *tx, int64_t id, struct texts *attempt_ids, struct error *err);
/* An order for each of the agent's attempts that has been handed over and has not ended. */
int store_orders_load(struct tx *tx, int64_t id, struct orders *orders, struct error *err);

/* store_orders_changed(), for each of these agents. */
int store_orders_changed_for(struct tx *tx, struct texts ids, struct error *err);

/* Runs a statement whose rows are agents' ids, and calls store_orders_changed() for each. */
int store_orders_changed_by(struct tx *tx, struct query statement, struct error *err);

#endif
