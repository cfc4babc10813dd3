/* Clusters, their agents, leases, surveys and orders. */
#ifndef SERVER_STORE_AGENTS_H
#define SERVER_STORE_AGENTS_H

#include "core/model/lab.h"
#include "db/pool.h"

/* Gives the cluster's name as the lab spells it, or fails with the names that it has. */
int store_cluster_find(struct tx *tx, const char **name, struct error *err);

/* Makes the cluster if it is new. An agent of the owner's that never joined is used again. */
int store_agent_add(struct tx *tx, int64_t owner_id, const struct new_agent *agent, int64_t *id,
                    struct error *err);
int store_agent_list(struct tx *tx, struct agent_views *agents, struct error *err);
int store_agent_owner(struct tx *tx, int64_t id, int64_t *owner_id, struct error *err);
int store_agent_revoke(struct tx *tx, int64_t id, struct error *err);

/* ERROR_CONFLICT if another instance holds the lease. */
int store_lease_check(struct tx *tx, int64_t id, const struct agent_instance *sender,
                      struct error *err);

struct lease {
    int64_t version; /* of the agent's orders */
    int64_t lease_s, polls;
};

/* Takes or renews it, and counts the poll. */
int store_lease_renew(struct tx *tx, int64_t id, const struct agent_instance *sender,
                      struct lease *lease, struct error *err);

/* The agent is offline until it polls again. It keeps the lease, as it may still be acting. */
int store_agent_hung_up(struct tx *tx, int64_t id, struct error *err);

int store_survey_put(struct tx *tx, int64_t id, const struct survey *survey, struct error *err);

/* Raises the version of an agent's orders, which ends its long poll. */
int store_orders_changed(struct tx *tx, int64_t id, struct error *err);

/* The tokens of the agent's attempts that it has not been told of. */
int store_orders_unsent(struct tx *tx, int64_t id, struct texts *attempt_ids, struct error *err);
int store_orders_load(struct tx *tx, int64_t id, struct orders *orders, struct error *err);

/* store_orders_changed(), for each of these ids. */
int store_orders_changed_for(struct tx *tx, struct texts ids, struct error *err);

#endif
