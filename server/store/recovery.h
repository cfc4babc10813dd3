/* Recovery after a restore. A restored database has forgotten the permits that it gave after the
 * backup. So a restore starts a new *epoch*, in which each agent is a *recovering agent* until it
 * has replayed its journal, and an older job that such an agent may have run gets no permit. */
#ifndef SERVER_STORE_RECOVERY_H
#define SERVER_STORE_RECOVERY_H

#include "berth/wire/recovery.h"
#include "store/access.h"

/* Starts an epoch. Makes every agent a recovering agent, and moves every id past the ids that the
 * old server can have used. */
int store_epoch_begin(struct tx *tx, int64_t backup_ms, struct error *err);

/* The current epoch, which is the time of the last restore; 0 if the lab was never restored. */
int store_epoch(struct tx *tx, int64_t *epoch, struct error *err);
/* What the agent notes in its journal about the epoch, the lab and the other agents. */
int store_epoch_info(struct tx *tx, int64_t agent_id, struct epoch_info *epoch_info,
                     struct error *err);

/* What the database remembers of an agent's polls. */
struct last_poll {
    int64_t epoch, polls, at;
};

int store_last_poll(struct tx *tx, int64_t agent_id, struct last_poll *last, struct error *err);

/* The unfinished attempts that, at the time of the backup, had no permit or had not been handed
 * over. */
int store_attempts_awaiting_server(struct tx *tx, struct texts *attempt_ids, struct error *err);
/* The agent's attempts that have not ended. */
int store_attempts_live(struct tx *tx, int64_t agent_id, struct texts *attempt_ids,
                        struct error *err);

/* What the database knows of an attempt; zeros if it does not know the attempt. */
struct known_attempt {
    int64_t agent_id;
    bool handed_over, seated, ended;
};

int store_known_attempt(struct tx *tx, const char *attempt_id, struct known_attempt *known,
                        struct error *err);

/* Checks an order from the agent's journal. Returns 0 if one of the order's ids is now another
 * job's, or is an id that this agent could not have been given. */
int store_order_is_plausible(struct tx *tx, const struct caller *agent, const struct order *order,
                             struct error *err);

/* In SQL, "named": the jobs of the order whose JSON is $1. They are the jobs in its seats, and the
 * job that its folder is named for. */
#define ORDER_JOBS                                                                                 \
    "named AS (SELECT job_id AS id, max(task) AS task FROM (SELECT * FROM"                         \
    " json_to_recordset($1::json->'seats') AS s (job_id bigint, task bigint)"                      \
    " UNION SELECT ($1::json->>'job_id')::bigint, NULL) s GROUP BY job_id)"

/* Whether the job is known only from an agent's journal, so that its script is lost. */
int store_job_is_recovered(struct tx *tx, int64_t id, struct error *err);

/* Whether a restore still waits for this agent to replay its journal. */
int store_replay_is_awaited(struct tx *tx, int64_t agent_id, struct error *err);

/* These two update AGENT's rows among the recovering agents: the row of its id, and the row of its
 * former id if it has joined again. store_replay_count() adds TAKEN_BACK to the count of attempts
 * that the replay has put back. Unless UNMATCHED is NULL, it also notes that name of an attempt
 * which matched no job. store_replay_finish() records that the replay is over. */
int store_replay_count(struct tx *tx, const struct caller *agent, int64_t former_id,
                       int64_t taken_back, const char *unmatched, struct error *err);
int store_replay_finish(struct tx *tx, const struct caller *agent,
                        const struct journal_replay *last, struct error *err);

/* Adds as recovering agents the PEERS that joined after the backup. */
int store_recovering_agents_add(struct tx *tx, struct peer_agents peers, struct error *err);

/* An admin's decision to go on without the agent's replay. */
int store_recovery_override(struct tx *tx, int64_t agent_id,
                            const struct recovery_override *override, const char *admin,
                            struct error *err);
int store_recovery_view(struct tx *tx, struct recovery_view *view, struct error *err);

#endif
