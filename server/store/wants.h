/* Pieces on their way from one cluster to another; see berth/wire/files.h. */
#ifndef SERVER_STORE_WANTS_H
#define SERVER_STORE_WANTS_H

#include "berth/wire/files.h"
#include "berth/wire/protocol.h"
#include "db/pool.h"

/* Replaces what the agent of an attempt wants for that job, and tells the agents that have those.
 */
int store_wants_set(struct tx *tx, int64_t agent_id, const char *attempt_id,
                    const struct wanted_pieces *wanted, struct error *err);

/* Fails unless that list of outputs is for the attempt. ERROR_REFUSED, with the reason, if its
 * agent cannot send the files. */
int store_wants_check(struct tx *tx, const char *attempt_id, int64_t fetch_id, struct error *err);

/* Drops the pieces that nobody else wants. */
int store_wants_delivered(struct tx *tx, int64_t agent_id, int64_t fetch_id, struct texts digests,
                          struct error *err);

/* The lists of an agent of which pieces are wanted that the server lacks; and those of one. */
int store_supply_orders(struct tx *tx, int64_t agent_id, struct orders *orders, struct error *err);
int store_wants_open(struct tx *tx, int64_t fetch_id, struct texts *digests, struct error *err);

/* Fails unless it is a list of outputs that this agent has made. */
int store_supply_check(struct tx *tx, int64_t agent_id, int64_t fetch_id, struct error *err);
int store_supply_fail(struct tx *tx, int64_t fetch_id, const char *problem, struct error *err);

#endif
