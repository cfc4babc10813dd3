/* Parties as the state machine needs them. Loading takes the lock, and only apply.c may save. */
#ifndef SERVER_STORE_JOB_SETS_H
#define SERVER_STORE_JOB_SETS_H

#include "core/state/machine.h"
#include "db/pool.h"

/* In SQL, the tasks in the pool of the group $1 that no attempt has the permit of. */
#define FREE_TASKS " WHERE group_id = $1 AND pooled AND state = 'waiting' AND permit IS NULL"

/* The party that a job is in now, with that job and its attempt. */
int store_job_set_of_job(struct tx *tx, int64_t job_id, struct job_set *set, struct error *err);
int store_job_set_of_attempt(struct tx *tx, const char *attempt_id, struct job_set *set,
                             struct error *err);

/* WHOLE adds the attempts that run. */
int store_job_set_of_group(struct tx *tx, int64_t group_id, bool whole, struct job_set *set,
                           struct error *err);

/* The user's parties with jobs that have not started, the oldest first. */
int store_job_sets_unstarted(struct tx *tx, int64_t user_id, struct references *sets,
                             struct error *err);

/* The unfinished tasks of a group that are parties of their own. */
int store_job_sets_unpooled(struct tx *tx, int64_t group_id, struct references *sets,
                            struct error *err);

#endif
