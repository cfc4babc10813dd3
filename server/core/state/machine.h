/* The state machine: a pure function from a job set and an event to the changes that follow.
 * jobs/apply.c writes those changes.
 *
 * It keeps these invariants, whatever the order of events and however often one is repeated:
 *  - at most one attempt has a job's permit, and the permit moves only if that attempt never ran,
 *    or for a retry or a resumption;
 *  - a job's final state never changes;
 *  - every hold of credit is released once;
 *  - every span of time on nodes is charged once: by the scheduler's record of it, or else by the
 *    wrapper's clock. */
#ifndef SERVER_CORE_STATE_MACHINE_H
#define SERVER_CORE_STATE_MACHINE_H

#include "core/credits/ledger.h"
#include "core/model/job.h"

/* Each comment starts with the members of struct event that the event uses. */
enum event_kind {
    EVENT_PLACE,     /* attempt: placement chose an offer */
    EVENT_WAIT,      /* reason: why the set's free jobs wait */
    EVENT_GIVE_UP,   /* reason: the free jobs fail, since no offer will take them */
    EVENT_HAND_OVER, /* attempt_id: the agent is about to get the order */
    EVENT_WITHDRAW,  /* attempt_id, reason: a pending attempt is to leave its queue */
    EVENT_REPORT,    /* report, skew_ms: what the agent has seen of an attempt */
    EVENT_RECORD,    /* attempt_id, record: the scheduler's record of a run that has ended */
    EVENT_CANCEL,    /* job_id (0 for all), spares_started; user, or reason if no user asked */
    EVENT_ABANDON,   /* as EVENT_CANCEL, but a job whose agent is offline ends at once, as lost */
    EVENT_RECLAIM,   /* attempt_id, order: a restore made the server forget the attempt's seats */
    EVENT_MARK_LOST, /* reason: nobody can say whether the jobs without a permit have run */
    EVENT_REVIEW,    /* no members: looks at the race again, as agents may have come or gone */
};

struct event {
    enum event_kind kind;
    int64_t now;
    const struct attempt *attempt; /* with its id, agent, offer, shape and price */
    const struct report *report;
    const struct scheduler_record *record; /* with its start and end by the server's clock */
    int64_t skew_ms;                       /* converts the report's times to the server's clock */
    const char *attempt_id, *reason, *user;
    int64_t job_id;
    const struct order *order;
    bool spares_started; /* a cancel is only for the jobs that have not started */
};

struct changes {
    /* The set after the event. Jobs and attempts keep their indices, and a new attempt comes
     * last. */
    struct job_set set;
    struct entries entries;
    struct {
        LIST_OF(struct use);
    } uses;
    /* Stands for the group's free tasks that were not loaded. If this job's state is final, they
     * all end in the same way. */
    struct job rest;
};

/* SET itself is not changed. An event that does not fit the set's state is late or repeated, and
 * changes nothing. */
struct changes machine_step(struct arena *arena, const struct job_set *set,
                            const struct event *event);

#endif
