/* Loads job sets for the state machine. A job set is what waits together: a single job, or the
 * pooled tasks of a group. Loading a set takes the lock, and only jobs/apply.c may save one. */
#ifndef SERVER_STORE_JOB_SETS_H
#define SERVER_STORE_JOB_SETS_H

#include "core/state/machine.h"
#include "db/pool.h"

/* In SQL, the free tasks of the group $1: pooled, waiting, and with no permit given to any
 * attempt. */
#define FREE_TASKS " WHERE group_id = $1 AND pooled AND state = 'waiting' AND permit IS NULL"

/* Each loads the set that the job or attempt belongs to now. A group is loaded only in part, but
 * that part always has the named job and its holder, or the named attempt. */
int store_job_set_of_job(struct tx *tx, int64_t job_id, struct job_set *set, struct error *err);
int store_job_set_of_attempt(struct tx *tx, const char *attempt_id, struct job_set *set,
                             struct error *err);

/* WHOLE also loads the group's running attempts. */
int store_job_set_of_group(struct tx *tx, int64_t group_id, bool whole, struct job_set *set,
                           struct error *err);

/* The set of a job, or a group's without the attempts that run. */
int store_job_set_of(struct tx *tx, struct reference what, struct job_set *set, struct error *err);

/* The user's job sets with jobs that have not started, the oldest first. */
int store_job_sets_unstarted(struct tx *tx, int64_t user_id, struct references *sets,
                             struct error *err);

/* A group's unfinished tasks that have left its pool, and so are job sets of their own. */
int store_job_sets_unpooled(struct tx *tx, int64_t group_id, struct references *sets,
                            struct error *err);

#endif
