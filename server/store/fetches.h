/* Fetches: requests to an agent about the files of a seat, and the agent's answers. A fetch's kind
 * says what is asked for: a job's results, named files, a list of outputs, or a cleanup. */
#ifndef SERVER_STORE_FETCHES_H
#define SERVER_STORE_FETCHES_H

#include "berth/wire/views.h"
#include "db/pool.h"

/* The most fetches in one answer to a poll. Every change of the orders sends all of them again. */
#define FETCHES_PER_ORDERS 32

/* In SQL, the rows of struct fetch_order for the fetches "f". */
#define FETCH_ORDERS                                                                               \
    "SELECT f.id, f.kind, attempt_id, t.job_id, f.patterns, seat, start,"                          \
    " j.ended_at IS NOT NULL AS job_has_ended, stage = 'ended' AS attempt_has_ended,"              \
    " coalesce(s.folder, t.folder) AS folder"                                                      \
    " FROM fetches f JOIN attempts t ON attempt_id = f.attempt"                                    \
    " JOIN seats s ON (s.attempt, number) = (attempt_id, seat) JOIN jobs j ON j.id = s.job_id"

/* Asks for the files that match PATTERNS. With no PATTERNS, asks for the job's results: what its
 * spec names, and the small new files. Returns 0, and asks nothing, for the results of a purged
 * job. */
int store_fetch_add(struct tx *tx, const char *attempt, int64_t seat, struct texts patterns,
                    int64_t *id, struct error *err);

/* The seat's latest fetch of results that has not failed, been damaged or been deleted. Returns 0
 * if there is none. */
int store_fetch_latest(struct tx *tx, const char *attempt, int64_t seat, int64_t *id,
                       struct error *err);

/* Finds an earlier fetch of the same PATTERNS that can be reused: it has not been downloaded, and
 * the job's folder cannot have changed since. Returns 0 if there is none. */
int store_fetch_undelivered(struct tx *tx, const char *attempt, int64_t seat, struct texts patterns,
                            int64_t *id, struct error *err);

/* A job, and where its results are. */
struct job_results {
    int64_t id, group;
    const char *label; /* of a task */
    int64_t ended_at;
    bool purged, has_run;
    bool has_left;    /* its agent has seen it end */
    int64_t fetch_id; /* as store_fetch_latest() finds it for the job's last run; or 0 */
};

struct jobs_results {
    LIST_OF(struct job_results);
};

/* In the order of the ids. An unknown id gets no row. */
int store_jobs_results(struct tx *tx, struct texts ids, struct jobs_results *jobs,
                       struct error *err);

int store_fetch_view(struct tx *tx, int64_t id, struct fetch_view *fetch, struct error *err);

/* Both are about the fetches that the agent has not answered. The first puts the oldest MOST of
 * them into ORDERS, and the second counts them all. */
int store_fetch_orders(struct tx *tx, int64_t agent_id, int64_t most, struct orders *orders,
                       struct error *err);
int store_fetches_open(struct tx *tx, int64_t agent_id, int64_t *count, struct error *err);

struct open_fetch {
    int64_t id, user_id; /* of its job's owner */
    const char *attempt_id;
    int64_t seat;
    enum fetch_kind kind;
};

/* ERROR_NOT_FOUND unless the fetch is this agent's and has no answer yet. */
int store_fetch_find_open(struct tx *tx, int64_t agent_id, int64_t id, struct open_fetch *fetch,
                          struct error *err);
/* Stores the agent's answer. TREE_ID is the tree of the fetched files, or 0. */
int store_fetch_answer(struct tx *tx, const struct open_fetch *fetch,
                       const struct fetch_result *fetched, int64_t tree_id, struct error *err);

/* The tree that an answered fetch has brought, or 0. */
int store_fetch_tree(struct tx *tx, int64_t id, int64_t *tree_id, struct error *err);

/* Records the tar ARCHIVE that the server has made of the fetch's tree. */
int store_fetch_packed(struct tx *tx, int64_t id, const char *archive, struct error *err);

/* Deletes a fetch of named files, and its files. Any other kind of fetch stays. */
int store_fetch_drop(struct tx *tx, int64_t id, struct error *err);

/* Asks again for the results whose fetch failed and is due for a retry. The delay about doubles
 * each time. */
int store_fetches_retry(struct tx *tx, struct error *err);

#endif
