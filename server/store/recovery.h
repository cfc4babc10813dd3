/* Epochs, their witnesses, and the rows that a testimony puts back. */
#ifndef SERVER_STORE_RECOVERY_H
#define SERVER_STORE_RECOVERY_H

#include "berth/wire/recovery.h"
#include "store/access.h"

/* Makes every agent a witness, and moves every id past those that the old server can have used. */
int store_epoch_begin(struct tx *tx, int64_t backup_ms, struct error *err);

/* 0 if the lab was never restored. */
int store_epoch(struct tx *tx, int64_t *epoch, struct error *err);
int store_epoch_info(struct tx *tx, int64_t agent_id, struct epoch_info *epoch_info,
                     struct error *err);

/* What the database remembers of an agent's polls. */
struct last_poll {
    int64_t epoch, polls, at;
};

int store_last_poll(struct tx *tx, int64_t agent_id, struct last_poll *last, struct error *err);

/* The attempts that were waiting for something from the old server: a permit, or to be sent. */
int store_attempts_awaiting_server(struct tx *tx, struct texts *attempt_ids, struct error *err);
int store_attempts_live(struct tx *tx, int64_t agent_id, struct texts *attempt_ids,
                        struct error *err);

/* What the database has of an attempt; zeros if it has none. */
struct known_attempt {
    int64_t agent_id;
    bool handed_over, seated, ended;
};

int store_known_attempt(struct tx *tx, const char *attempt_id, struct known_attempt *known,
                        struct error *err);

/* Returns 0 if one of the order's ids is another job's, or is one that this agent could not have
 * been given. */
int store_order_is_plausible(struct tx *tx, const struct caller *agent, const struct order *order,
                             struct error *err);

/* In SQL, "named": the jobs of the order whose JSON is $1. They are those in its seats, and the one
 * that its folder is named for. */
#define ORDER_JOBS                                                                                 \
    "named AS (SELECT job_id AS id, max(task) AS task FROM (SELECT * FROM"                         \
    " json_to_recordset($1::json->'seats') AS s (job_id bigint, task bigint)"                      \
    " UNION SELECT ($1::json->>'job_id')::bigint, NULL) s GROUP BY job_id)"

/* Whether the job's script is lost. */
int store_job_is_recovered(struct tx *tx, int64_t id, struct error *err);

/* Whether a restore still waits for this agent to testify. */
int store_replay_is_awaited(struct tx *tx, int64_t agent_id, struct error *err);

/* These are about the witnesses that AGENT is: itself, and the one that it was before it joined
 * anew. STRAY may be NULL. */
int store_replay_count(struct tx *tx, const struct caller *agent, int64_t was, int64_t taken_back,
                       const char *unmatched, struct error *err);
int store_replay_finish(struct tx *tx, const struct caller *agent,
                        const struct journal_replay *last, struct error *err);

/* Adds those that the backup does not know. */
int store_recovering_agents_add(struct tx *tx, struct peer_agents peers, struct error *err);

int store_recovery_override(struct tx *tx, int64_t agent_id,
                            const struct recovery_override *override, const char *admin,
                            struct error *err);
int store_recovery_view(struct tx *tx, struct recovery_view *view, struct error *err);

#endif
