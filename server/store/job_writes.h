/* The statements that change the state of jobs and attempts. Only jobs/apply.c calls these. */
#ifndef SERVER_STORE_JOB_WRITES_H
#define SERVER_STORE_JOB_WRITES_H

#include "core/model/job.h"
#include "core/state/direct.h"
#include "store/gpu_records.h"

/* These save what the state machine has changed. */
int store_job_save(struct tx *tx, const struct job *job, struct error *err);
int store_group_reason_save(struct tx *tx, const struct job_set *set, struct error *err);
int store_attempt_save(struct tx *tx, const struct job_set *set, const struct attempt *attempt,
                       struct error *err);
int store_seat_save(struct tx *tx, const struct attempt *attempt, const struct seat *seat,
                    struct error *err);

/* Ends all of the group's free tasks with the state, reason and time of the job LIKE, and wakes the
 * requests that wait for any of them. */
int store_free_tasks_end(struct tx *tx, int64_t group_id, const struct job *like,
                         struct error *err);

/* For `berth hold` and `berth release`. */
int store_hold(struct tx *tx, struct reference id, bool held, struct error *err);

/* Takes a new task out of its group's pool, to wait for the jobs that OWN, the task's own policy,
 * names. AWAITS is one of those jobs, or 0. Placement skips the task until AWAITS has ended. */
int store_task_unpool(struct tx *tx, int64_t job_id, const struct policy *own, int64_t awaits,
                      const char *reason, struct error *err);

/* Records that the set's inputs are being listed for its next try. Returns 0 if that was recorded
 * before. */
int store_input_listing_begin(struct tx *tx, const struct job_set *set, struct error *err);

/* Saves the sizes of the set's inputs, and lets the set be placed. Unless PINNED_FOLDER is NULL,
 * the set can then run only in that folder on CLUSTER. */
int store_job_set_unblock(struct tx *tx, const struct job_set *set, const char *cluster,
                          const char *pinned_folder, bool in_place, struct error *err);

/* Records that the job's GPUs have been idle for IDLE_S, or for 0 that they are busy. Does nothing
 * unless the run KEY is under way. */
int store_idleness_put(struct tx *tx, struct run_key key, int64_t idle_s, struct error *err);

/* An ALLOCATION_ID of 0 leaves the job's allocation as it was. */
int store_direct_job_save(struct tx *tx, int64_t job_id, const struct direct_job_state *job,
                          int64_t allocation_id, struct error *err);
/* Makes USER_ID the direct job's owner. */
int store_direct_job_give(struct tx *tx, int64_t job_id, int64_t user_id, struct error *err);

#endif
