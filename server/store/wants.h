/* Pieces on their way from one cluster to another; see berth/wire/files.h. A *want* says that an
 * agent waits for one piece of an earlier job's outputs. The agent that has those outputs then
 * *supplies* the piece. FETCH_ID is always the fetch that listed the outputs. */
#ifndef SERVER_STORE_WANTS_H
#define SERVER_STORE_WANTS_H

#include "berth/wire/files.h"
#include "berth/wire/protocol.h"
#include "db/pool.h"

/* Replaces the pieces that the agent wants for the attempt, and wakes the agents that must supply
 * them. */
int store_wants_set(struct tx *tx, int64_t agent_id, const char *attempt_id,
                    const struct wanted_pieces *wanted, struct error *err);

/* Fails unless the attempt takes files from that list of outputs. ERROR_REFUSED, with the reason,
 * if the list's agent cannot send the files. */
int store_wants_check(struct tx *tx, const char *attempt_id, int64_t fetch_id, struct error *err);

/* Removes the agent's wants of DIGESTS, and deletes those pieces unless another agent wants them
 * too. */
int store_wants_delivered(struct tx *tx, int64_t agent_id, int64_t fetch_id, struct texts digests,
                          struct error *err);

/* The agent's lists of outputs that have wanted pieces which the server lacks. */
int store_supply_orders(struct tx *tx, int64_t agent_id, struct orders *orders, struct error *err);
/* The wanted pieces of one list that the server lacks, in the order in which they are needed. */
int store_wants_open(struct tx *tx, int64_t fetch_id, struct texts *digests, struct error *err);

/* Fails unless the fetch is a list of outputs that this agent has made. */
int store_supply_check(struct tx *tx, int64_t agent_id, int64_t fetch_id, struct error *err);
/* Records why the list's agent cannot send the files, and drops all wants of them. */
int store_supply_fail(struct tx *tx, int64_t fetch_id, const char *problem, struct error *err);

#endif
