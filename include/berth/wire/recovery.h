/* The messages that follow a restore from a backup.
 *
 * The database has lost what happened since its backup, but each agent keeps a journal of the
 * permits that it was given. A restore starts a new epoch. In that epoch an agent gets no orders
 * until it has replayed its journal to the server. A job from before the restore gets no permit
 * until every agent that could have run the job has replayed.
 *
 * The server puts the journal's attempts back as if they were still under way, and gives a job's
 * permit to its latest try. Outcomes, logs and charges then come by the usual reports.
 *
 * Each answer to a poll has a signed *stamp*: the epoch, and that agent's count of polls. The
 * agent keeps the stamp and sends it back. A stamp that is ahead of the database shows that the
 * database has gone back in time, and starts an epoch too. */
#ifndef BERTH_WIRE_RECOVERY_H
#define BERTH_WIRE_RECOVERY_H

#include "berth/wire/protocol.h"

#define LIMIT_JOURNAL_ENTRIES 100 /* in one part of a replay */

/* An order that carried a permit, as the agent received it. Only the order's `submitted` is brought
 * up to date. */
struct journal_entry {
    struct order order;
    int64_t at_ms;  /* by the server's clock */
    bool never_ran; /* the attempt never ran, and never will */
};

/* One part of a replay. The oldest entries come first, and any part can be repeated. */
struct journal_replay {
    int64_t epoch;
    int64_t agent_id; /* the agent's id when it wrote the journal; it may have joined again since */
    int64_t since;    /* the journal is complete from this time on; 0 if there is no journal */
    struct {
        LIST_OF(struct journal_entry);
    } entries;
    struct peer_agents peers; /* only in the first part */
    bool last;
};

/* The answer to the last part. */
struct replay_reply {
    struct texts attempt_ids; /* the attempts on which the server expects reports */
};

struct recovering_agent_view {
    int64_t id;
    const char *cluster, *owner;
    const char *state; /* awaited, unable, answered, released or given_up */
    const char *problem;
    int64_t held;       /* jobs that get no permit until this agent has replayed its journal */
    int64_t taken_back; /* attempts that the backup lacked, and the replay put back */

    /* The names of the folders of the first few attempts that the replay could not put back. */
    struct texts unmatched;
};

struct recovery_view {
    int64_t restored_at, backup_at; /* 0 if the lab was never restored */
    int64_t held;                   /* jobs that wait for some agent's replay */
    struct {
        LIST_OF(struct recovering_agent_view);
    } agents;
};

/* An admin's decision to go on without an agent's replay. */
struct recovery_override {
    /* If set, the jobs that the agent may have run are marked as lost. Otherwise they are run,
     * perhaps for a second time. */
    bool give_up;
};

extern const struct schema journal_entry_schema, journal_replay_schema, replay_reply_schema,
    recovering_agent_view_schema, recovery_view_schema, recovery_override_schema;

int journal_entry_check(const struct journal_entry *entry, struct error *err);
int peer_agents_check(struct peer_agents peers, struct error *err);

#endif
