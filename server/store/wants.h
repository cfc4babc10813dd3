/* Pieces on their way from one cluster to another; see berth/wire/files.h. A *want* says that an
 * agent waits for one piece of an earlier job's outputs. The agent that has those outputs then
 * *supplies* the piece. FETCH_ID is always the fetch that listed the outputs. The pieces of a
 * data set that was added on another cluster come in the same way. */
#ifndef SERVER_STORE_WANTS_H
#define SERVER_STORE_WANTS_H

#include "berth/wire/files.h"
#include "berth/wire/protocol.h"
#include "db/pool.h"

/* In SQL, whether the server still lacks the piece of the want "w". */
#define IS_OPEN                                                                                    \
    "NOT EXISTS (SELECT FROM pieces p"                                                             \
    " WHERE scope = -w.fetch_id AND p.digest = w.digest AND NOT damaged)"

/* In SQL, the ids of the fetches that have such wants. */
#define WANTED_FETCHES "(SELECT fetch_id FROM wants w WHERE " IS_OPEN ")"

/* Replaces the pieces that the agent wants for the attempt, and wakes the agents that must supply
 * them. */
int store_wants_set(struct tx *tx, int64_t agent_id, const char *attempt_id,
                    const struct wanted_pieces *wanted, struct error *err);

/* The same for the pieces of a data set, which the fetch has listed. */
int store_data_wants_set(struct tx *tx, int64_t agent_id, int64_t fetch_id,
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

/* Fails unless the fetch is a list, of outputs or of a data set, that this agent has made. */
int store_supply_check(struct tx *tx, int64_t agent_id, int64_t fetch_id, struct error *err);
/* Records why the list's agent cannot send the files, and drops all wants of them. */
int store_supply_fail(struct tx *tx, int64_t fetch_id, const char *problem, struct error *err);

#endif
