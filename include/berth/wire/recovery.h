/* After a restore. The database has lost what happened since its backup, and the agents have not:
 * each keeps a journal of the permits that it was given. A restore starts a new epoch, in which an
 * agent gets no orders until it has testified from that journal, and a job from before gets no
 * permit until every agent that could have run it has. */
#ifndef BERTH_WIRE_RECOVERY_H
#define BERTH_WIRE_RECOVERY_H

#include "berth/wire/protocol.h"

#define LIMIT_JOURNAL_ENTRIES 100 /* in one part of a testimony */

/* An order with seats, as the agent got it. Its `submitted` is what the agent knows now. */
struct journal_entry {
    struct order order;
    int64_t at_ms;  /* by the server's clock */
    bool never_ran; /* nor ever will */
};

/* It comes in parts, with the oldest traces first. Any part can be repeated. */
struct journal_replay {
    int64_t epoch;
    int64_t agent_id; /* that it had when it wrote the journal, should it have joined anew */
    int64_t since;    /* the journal is whole from then on; 0 if there is none */
    struct {
        LIST_OF(struct journal_entry);
    } entries;
    struct peer_agents peers; /* in the first part */
    bool last;
};

/* The answer to the last part. */
struct replay_reply {
    struct texts attempt_ids; /* of the attempts that the server waits to hear of */
};

struct recovering_agent_view {
    int64_t id;
    const char *cluster, *owner;
    const char *state; /* awaited, unable, answered, released or given_up */
    const char *problem;
    int64_t held;       /* jobs that wait for it */
    int64_t taken_back; /* attempts that the backup did not have */
    struct texts
        unmatched; /* the first few that could not be taken back, as their folders' names */
};

struct recovery_view {
    int64_t restored_at, backup_at; /* 0 if the lab was never restored */
    int64_t held;                   /* jobs */
    struct {
        LIST_OF(struct recovering_agent_view);
    } agents;
};

/* An admin goes on without an agent's word. */
struct recovery_override {
    bool give_up; /* the jobs that it may have run are lost; else they run, perhaps again */
};

extern const struct schema journal_entry_schema, journal_replay_schema, replay_reply_schema,
    recovering_agent_view_schema, recovery_view_schema, recovery_override_schema;

int journal_entry_check(const struct journal_entry *entry, struct error *err);
int peer_agents_check(struct peer_agents peers, struct error *err);

#endif
