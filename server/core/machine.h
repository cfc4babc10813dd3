/* The state machine: a pure function from a job, its attempts and an event to their changes.
 *
 * It keeps these invariants, whatever the order of events and however often one is repeated:
 *  - at most one attempt holds the permit, and it loses it only if it never ran;
 *  - a final state never changes;
 *  - every hold is released once, and every stretch of time is charged once. */
#ifndef SERVER_CORE_MACHINE_H
#define SERVER_CORE_MACHINE_H

#include "core/job.h"

enum event_kind {
    EVENT_PLACE,     /* attempt: placement chose an offer */
    EVENT_HOLD_BACK, /* reason: no offer can take it now */
    EVENT_GIVE_UP,   /* reason: every offer that could take it has declined */
    EVENT_HAND_OVER, /* token: its agent is about to be told */
    EVENT_WITHDRAW,  /* reason: it would start sooner elsewhere */
    EVENT_REPORT,    /* report, skew_ms */
    EVENT_CANCEL,    /* user */
    EVENT_ABANDON,   /* user: cancel, and do not wait for its silent agent */
};

struct event {
    enum event_kind kind;
    int64_t now;
    const struct attempt *attempt; /* with its token, agent, offer, shape and price */
    const struct report *report;
    int64_t skew_ms; /* from the report's clock to ours */
    const char *token, *reason, *user;
};

enum entry_kind {
    ENTRY_GRANT,
    ENTRY_HOLD,
    ENTRY_RELEASE,
    ENTRY_CHARGE
};

struct entry {
    enum entry_kind kind;
    int64_t allocation_id, amount, user_id;
    int64_t job_id;      /* 0 for a grant */
    const char *attempt; /* NULL for a grant */
};

struct changes {
    struct job job; /* as it is afterwards; attempts keep their places, and a new one is last */
    struct {
        LIST_OF(struct entry);
    } entries;
};

/* An event that does not fit the job's state changes nothing: it is late or repeated. */
struct changes machine_step(struct arena *arena, const struct job *job, const struct event *event);

#endif
