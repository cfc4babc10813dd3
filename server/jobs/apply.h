/* The one writer: once a job exists, only these functions change it.
 *
 * The core decides, and apply.c writes the result in the caller's transaction, with its ledger
 * entries, and wakes whoever waits for the change. The SQL is in the files store/..._writes.c.
 * tests/e2e/test_structure.py fails if another file calls their functions, or has an UPDATE of
 * jobs. */
#ifndef SERVER_JOBS_APPLY_H
#define SERVER_JOBS_APPLY_H

#include "core/state/direct.h"
#include "store/access.h"
#include "store/gpu_records.h"
#include "store/job_sets.h"
#include "store/job_status.h"
#include "store/jobs.h"

/* The state of Berth's own jobs. */

/* Steps the state machine, and writes what changed. SET must have been loaded in this transaction,
 * and is brought up to date. */
int apply_event(struct tx *tx, struct job_set *set, struct event event, struct error *err);

/* Applies EVENT_CANCEL or EVENT_ABANDON to a job, or to all of a group's tasks. */
int apply_cancel(struct tx *tx, struct reference what, struct event event, struct error *err);

/* `berth hold` and `berth release`. A hold also takes the job out of the schedulers' queues. */
int apply_hold(struct tx *tx, struct reference what, bool held, struct error *err);

/* Marks a running job as having left its GPUs idle for the last IDLE_S; or if that is 0, as busy.
 * This changes no state, so it needs no lock. */
int apply_idleness(struct tx *tx, struct run_key key, int64_t idle_s, struct error *err);

/* Jobs that come after other jobs. */

/* Takes a new task out of its group's pool, to wait for the jobs that OWN, the task's own policy,
 * names. AWAITS is one of those jobs, or 0. Placement skips the task until AWAITS has ended. */
int apply_task_links(struct tx *tx, int64_t job_id, const struct policy *own, int64_t awaits,
                     struct error *err);

/* Asks the agents to list the files that the set takes, once for each try. */
int apply_input_listing(struct tx *tx, const struct job_set *set, bool in_place, struct error *err);

/* Lets the set be placed. Unless PINNED_FOLDER is NULL, the set can then run only in that folder on
 * CLUSTER. Returns 1; or 0 if the set was to run from the snapshot of an earlier job, and that
 * snapshot has been deleted. */
int apply_unblock(struct tx *tx, const struct job_set *set, const char *cluster,
                  const char *pinned_folder, bool in_place, struct error *err);

/* Direct jobs. */

/* Saves a run that direct_settle() has changed from BEFORE, books what is DUE, and brings its job
 * up to date. A record without a job gets one. */
int apply_direct_run(struct tx *tx, const char *cluster, const struct direct_record *before,
                     struct direct_record *record, struct direct_charges due, int64_t skew_ms,
                     struct error *err);

/* Gives a direct job, and its usage, to another member. */
int apply_direct_owner(struct tx *tx, int64_t job_id, int64_t user_id, struct error *err);

/* A job's spec and files. */

/* `berth update`: withdraws the attempts of a job or group, and gives it the spec of SERIES. With
 * RELINKS it also forgets which jobs it came after. */
int apply_new_spec(struct tx *tx, const struct job_status *status, const struct series *series,
                   struct submitted with, bool relinks, struct error *err);

/* Erases the spec, logs and files of a job or group that has ended. Files that it shares with other
 * jobs stay. */
int apply_purge(struct tx *tx, struct reference what, struct error *err);

/* Deletes only the snapshots and returned files of these jobs, which have ended. */
int apply_files_delete(struct tx *tx, struct texts job_ids, struct error *err);

/* Deletes one batch of the files and logs whose time is up (see store/retention.h). Returns how
 * many. */
int apply_expiry(struct tx *tx, int64_t files_s, int64_t logs_s, struct error *err);

/* After a restore; see jobs/recovery.h. */

/* Starts an epoch in a database that has just been restored, and withdraws the attempts that were
 * waiting for the old server. */
int apply_restore(struct tx *tx, int64_t backup_ms, struct error *err);

/* Adds those of an order's jobs that were submitted after the backup. */
int apply_recovered_jobs(struct tx *tx, const struct caller *agent, const struct order *order,
                         struct error *err);

/* Gives the order's attempt its seats again. NEW_ROW is NULL if the restored database already shows
 * the attempt as handed over. Otherwise NEW_ROW is the attempt's row, which is saved first. */
int apply_recovered_attempt(struct tx *tx, const struct order *order, const char *cluster,
                            const struct attempt *new_row, struct error *err);

/* Notes that an attempt which the backup has was submitted to its scheduler after the backup. */
int apply_recovered_submission(struct tx *tx, const char *attempt_id, struct error *err);

#endif
