/* Parties as the state machine needs them. Loading takes the lock, and only apply.c may save. */
#ifndef SERVER_STORE_JOB_SETS_H
#define SERVER_STORE_JOB_SETS_H

#include "core/state/machine.h"
#include "db/pool.h"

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

/* Saves its inputs, and lets it be placed; if HOME is not NULL, only in that folder of that
 * cluster. */
int store_job_set_unblock(struct tx *tx, const struct job_set *set, const char *cluster,
                          const char *home, bool in_place, struct error *err);

int store_group_reason_save(struct tx *tx, const struct job_set *set, struct error *err);
int store_job_save(struct tx *tx, const struct job *job, struct error *err);

/* Ends all of the group's free tasks as LIKE has ended, and tells those who wait for one. */
int store_free_tasks_end(struct tx *tx, int64_t group_id, const struct job *like,
                         struct error *err);

int store_attempt_save(struct tx *tx, const struct job_set *set, const struct attempt *attempt,
                       struct error *err);
int store_seat_save(struct tx *tx, const struct attempt *attempt, const struct seat *seat,
                    struct error *err);

#endif
