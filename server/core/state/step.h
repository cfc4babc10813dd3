/* What the files of the state machine share. machine.c handles each event, seating.c moves permits,
 * reclaim.c gives them back after a restore, and billing.c holds and charges credit. */
#ifndef SERVER_CORE_STATE_STEP_H
#define SERVER_CORE_STATE_STEP_H

#include "core/state/machine.h"

/* One call of machine_step(). SET is the copy in CHANGES, which the functions below edit. */
struct step {
    struct arena *arena;
    const struct event *event;
    struct job_set *set;
    struct changes *changes;
};

/* machine.c */

/* Asks the agent to end an attempt. An attempt that was never handed over to its agent ends at
 * once. */
void withdraw_attempt(struct step *step, struct attempt *attempt, enum want want,
                      const char *reason);

/* seating.c */

/* Gives an attempt without seats the permits of the next free jobs. */
void seat_jobs(struct step *step, struct attempt *attempt);

/* Copies the stage, cluster and reason of an unfinished attempt to the jobs in its seats. */
void follow_attempt(struct step *step, const struct attempt *attempt);

/* How a job's time in a seat ended. */
struct ending {
    enum outcome outcome;
    const char *reason;
    int64_t exit_code, at;
    const char *cause, *detail;
    struct run_summary summary;
};

/* Records ENDING in the seat. The seat's job then ends too, or is free again: because it never ran,
 * or to be retried or resumed. */
void leave_seat(struct step *step, const struct attempt *attempt, struct seat *seat,
                struct ending ending);

void end_job(struct step *step, struct job *job, enum job_state state, const char *reason);

/* Runs after every event. Finds jobs for the rivals that wait at their gates, and withdraws the
 * rivals that the set cannot use. */
void run_race(struct step *step);

/* reclaim.c */

/* Gives an attempt back the permits that ORDER gave it, unless a later try of the job has them. */
void reclaim(struct step *step, struct attempt *attempt, const struct order *order);

/* billing.c */

/* bill_hold() holds the price of the attempt's whole time limit. bill_release() releases all that
 * the attempt holds. */
void bill_hold(struct step *step, struct attempt *attempt);
void bill_release(struct step *step, struct attempt *attempt);

/* Notes the time limit that the scheduler reports for the attempt, and resizes its hold to
 * match. */
void bill_time_limit(struct step *step, struct attempt *attempt, int64_t time_s);

/* These charge what the attempt has used, less what it was charged before. Call bill_time() after a
 * report, and bill_record() once RECORD has been added to the attempt's records. */
void bill_time(struct step *step, struct attempt *attempt);
void bill_record(struct step *step, struct attempt *attempt, const struct scheduler_record *record);

#endif
