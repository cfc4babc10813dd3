/* What the parts of the state machine share: machine.c takes an event, seating.c moves permits,
 * and billing.c holds and charges. */
#ifndef SERVER_CORE_STATE_STEP_H
#define SERVER_CORE_STATE_STEP_H

#include "core/state/machine.h"

struct step {
    struct arena *arena;
    const struct event *event;
    struct job_set *set;
    struct changes *changes;
};

/* machine.c */

/* Asks the agent to end an attempt. If the agent has never heard of it, it ends at once. */
void withdraw_attempt(struct step *step, struct attempt *attempt, enum want want,
                      const char *reason);

/* seating.c */

/* Gives an attempt without seats the permits of the next free jobs. */
void seat_jobs(struct step *step, struct attempt *attempt);

/* Brings the jobs of an attempt that has not ended to its stage. */
void follow_attempt(struct step *step, const struct attempt *attempt);

/* How a job's time in a seat ended. */
struct ending {
    enum outcome outcome;
    const char *reason;
    int64_t exit_code, at;
    const char *cause, *detail;
    struct run_summary summary;
};

/* The seat's job ends, or is free again: because it never ran, or to be tried again. */
void leave_seat(struct step *step, const struct attempt *attempt, struct seat *seat,
                struct ending ending);

void end_job(struct step *step, struct job *job, enum job_state state, const char *reason);

/* After any event: serves the rivals that stand at the gate, and calls back those of no use. */
void run_race(struct step *step);

/* reclaim.c */

/* Gives an attempt the permits that ORDER gave it, unless a later try has them. */
void reclaim(struct step *step, struct attempt *attempt, const struct order *order);

/* billing.c */

void bill_hold(struct step *step, struct attempt *attempt);
void bill_release(struct step *step, struct attempt *attempt);

/* The scheduler holds this limit for the attempt, and so its hold is for that long. */
void bill_time_limit(struct step *step, struct attempt *attempt, int64_t time_s);

/* These charge what the attempt has used, less what was charged before: after a report, and after
 * RECORD has been added to its records. */
void bill_time(struct step *step, struct attempt *attempt);
void bill_record(struct step *step, struct attempt *attempt, const struct direct_run *record);

#endif
