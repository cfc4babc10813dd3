/* The clusters and agents of a struct lab. lab_load() of jobs/lab.h adds the rest. */
#ifndef SERVER_STORE_LAB_H
#define SERVER_STORE_LAB_H

#include "core/placement/unseen.h"
#include "db/pool.h"

/* Fills in the lab's clusters, and its agents: those that could serve USER_ID, or all agents if
 * USER_ID is 0. */
int store_lab_agents(struct tx *tx, int64_t user_id, struct lab *lab, struct error *err);

/* The attempts on the clusters of LAB's agents that a survey may not have seen yet. Placement
 * subtracts them from what the surveys show as free. */
int store_unseen_attempts(struct tx *tx, const struct lab *lab, struct sent_attempts *sent,
                          struct error *err);

#endif
