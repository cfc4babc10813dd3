/* Requests to agents for a job's files, and their answers. */
#ifndef SERVER_STORE_FETCHES_H
#define SERVER_STORE_FETCHES_H

#include "berth/wire/views.h"
#include "db/pool.h"

#define FETCHES_PER_ORDERS 32 /* every change of the orders sends them again */

/* In SQL, the rows of struct fetch_order for the fetches "f". */
#define FETCH_ORDERS                                                                               \
    "SELECT f.id, f.kind, attempt_id, t.job_id, f.patterns, seat, start,"                          \
    " j.ended_at IS NOT NULL AS job_has_ended, stage = 'ended' AS attempt_has_ended,"              \
    " coalesce(s.folder, t.folder) AS folder"                                                      \
    " FROM fetches f JOIN attempts t ON attempt_id = f.attempt"                                    \
    " JOIN seats s ON (s.attempt, number) = (attempt_id, seat) JOIN jobs j ON j.id = s.job_id"

/* With no PATTERNS it is for what comes back when a job ends: the spec's patterns, and the small
 * new files. Of a purged job there is no such fetch, and it returns 0. */
int store_fetch_add(struct tx *tx, const char *attempt, int64_t seat, struct texts patterns,
                    int64_t *id, struct error *err);

/* The latest fetch of that kind that has not failed or been cleaned up; returns 0 if there is none.
 */
int store_fetch_latest(struct tx *tx, const char *attempt, int64_t seat, int64_t *id,
                       struct error *err);

/* An undelivered fetch of the same PATTERNS, from a folder that cannot have changed since. */
int store_fetch_undelivered(struct tx *tx, const char *attempt, int64_t seat, struct texts patterns,
                            int64_t *id, struct error *err);

int store_fetch_view(struct tx *tx, int64_t id, struct fetch_view *fetch, struct error *err);

/* Those that the agent has not answered. */
int store_fetch_orders(struct tx *tx, int64_t agent_id, int64_t most, struct orders *orders,
                       struct error *err);
int store_fetches_open(struct tx *tx, int64_t agent_id, int64_t *count, struct error *err);

struct open_fetch {
    int64_t id, user_id; /* of its job's owner */
    const char *attempt_id;
    int64_t seat;
    enum fetch_kind kind;
};

/* ERROR_NOT_FOUND unless it is one of those. */
int store_fetch_find_open(struct tx *tx, int64_t agent_id, int64_t id, struct open_fetch *fetch,
                          struct error *err);
/* TREE_ID is that of the haul's files, or 0. */
int store_fetch_answer(struct tx *tx, const struct open_fetch *fetch,
                       const struct fetch_result *fetched, int64_t tree_id, struct error *err);

/* The tree that an answered fetch has brought, or 0. */
int store_fetch_tree(struct tx *tx, int64_t id, int64_t *tree_id, struct error *err);

/* Notes the tar archive of its tree. */
int store_fetch_packed(struct tx *tx, int64_t id, const char *archive, struct error *err);

/* Drops a fetch of named files, with them. */
int store_fetch_drop(struct tx *tx, int64_t id, struct error *err);

/* Asks again for the results that an error kept from coming back, twice as late each time. */
int store_fetches_retry(struct tx *tx, struct error *err);

#endif
