/* Requests to agents for a job's files, and their answers. */
#ifndef SERVER_STORE_FETCHES_H
#define SERVER_STORE_FETCHES_H

#include "berth/wire/views.h"
#include "db/pool.h"

#define FETCHES_PER_ORDERS 32 /* every change of the orders sends them again */

/* With no PATTERNS it is for what comes back when a job ends: the spec's patterns, and the small
 * new files. */
int store_fetch_add(struct tx *tx, const char *attempt, int64_t seat, struct texts patterns,
                    int64_t *id, struct error *err);

/* The latest fetch of that kind that has not failed or been cleaned up; returns 0 if there is none.
 */
int store_fetch_latest(struct tx *tx, const char *attempt, int64_t seat, int64_t *id,
                       struct error *err);

int store_fetch_view(struct tx *tx, int64_t id, struct fetch_view *fetch, struct error *err);

/* Those that the agent has not answered. */
int store_fetch_orders(struct tx *tx, int64_t agent_id, int64_t most, struct orders *orders,
                       struct error *err);
int store_fetches_open(struct tx *tx, int64_t agent_id, int64_t *count, struct error *err);

/* ERROR_NOT_FOUND unless it is one of those. USER_ID gets the owner of its job. */
int store_fetch_check_open(struct tx *tx, int64_t agent_id, int64_t id, int64_t *user_id,
                           struct error *err);

int store_fetch_answer(struct tx *tx, int64_t id, const struct haul *haul, struct error *err);

#endif
