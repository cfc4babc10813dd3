/* The state machine: a pure function from a party and an event to its changes.
 *
 * It keeps these invariants, whatever the order of events and however often one is repeated:
 *  - at most one attempt holds a job's permit, and it loses it only if it never ran, or for a
 * retry;
 *  - a final state never changes;
 *  - every hold is released once, and every stretch of time is charged once: by the scheduler's
 *    record of it, or else by the wrapper's. */
#ifndef SERVER_CORE_STATE_MACHINE_H
#define SERVER_CORE_STATE_MACHINE_H

#include "core/credits/ledger.h"
#include "core/model/job.h"

enum event_kind {
    EVENT_PLACE,     /* attempt: placement chose an offer */
    EVENT_WAIT,      /* reason: why its free jobs wait */
    EVENT_GIVE_UP,   /* reason: every offer that could take them has declined */
    EVENT_HAND_OVER, /* token: its agent is about to be told */
    EVENT_WITHDRAW,  /* token, reason: it would start sooner elsewhere */
    EVENT_REPORT,    /* report, skew_ms */
    EVENT_RECORD,    /* token, record: the scheduler's, of a run that has ended */
    EVENT_CANCEL,    /* job_id or 0 for all; user, or a reason if nobody asked */
    EVENT_ABANDON,   /* the same, but it does not wait for an agent that is silent */
    EVENT_RECLAIM,   /* token, order: it got its seats after the backup that has been restored */
    EVENT_FORFEIT,   /* reason: its jobs without a permit may have run, and nobody can say */
    EVENT_REVIEW,    /* nothing has happened, but agents may have come or gone */
};

struct event {
    enum event_kind kind;
    int64_t now;
    const struct attempt *attempt; /* with its token, agent, offer, shape and price */
    const struct report *report;
    const struct direct_run *record; /* with its start and end by our clock */
    int64_t skew_ms;                 /* from the report's clock to ours */
    const char *attempt_id, *reason, *user;
    int64_t job_id;
    const struct order *order;
    bool spares_started; /* a cancel is only for the jobs that have not started */
};

struct changes {
    struct job_set set; /* afterwards; jobs and attempts keep their places, and a new one is last */
    struct entries entries;
    struct {
        LIST_OF(struct use);
    } uses;
    struct job rest; /* if its state is final, the free tasks that were not loaded end like it */
};

/* An event that does not fit the party's state changes nothing: it is late or repeated. */
struct changes machine_step(struct arena *arena, const struct job_set *set,
                            const struct event *event);

#endif
