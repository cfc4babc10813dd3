/* Parties as the state machine needs them. Loading takes the lock, and only apply.c may save. */
#ifndef SERVER_STORE_PARTIES_H
#define SERVER_STORE_PARTIES_H

#include "core/state/machine.h"
#include "db/pool.h"

/* The party that a job is in now, with that job and its attempt. */
int store_party_of_job(struct tx *tx, int64_t job_id, struct party *party, struct error *err);
int store_party_of_attempt(struct tx *tx, const char *token, struct party *party,
                           struct error *err);

/* WHOLE adds the attempts that run. */
int store_party_of_group(struct tx *tx, int64_t group_id, bool whole, struct party *party,
                         struct error *err);

/* The user's parties with jobs that have not started, the oldest first. */
int store_parties_unstarted(struct tx *tx, int64_t user_id, struct references *parties,
                            struct error *err);

/* The unfinished tasks of a group that are parties of their own. */
int store_parties_out_of_line(struct tx *tx, int64_t group_id, struct references *parties,
                              struct error *err);

/* Saves its inputs, and lets it be placed; if HOME is not NULL, only in that folder of that
 * cluster. */
int store_party_unblock(struct tx *tx, const struct party *party, const char *cluster,
                        const char *home, bool in_place, struct error *err);

int store_group_reason_save(struct tx *tx, const struct party *party, struct error *err);
int store_job_save(struct tx *tx, const struct job *job, struct error *err);

/* Ends all of the group's free tasks as LIKE has ended, and tells those who wait for one. */
int store_free_tasks_end(struct tx *tx, int64_t group_id, const struct job *like,
                         struct error *err);

int store_attempt_save(struct tx *tx, const struct party *party, const struct attempt *attempt,
                       struct error *err);
int store_seat_save(struct tx *tx, const struct attempt *attempt, const struct seat *seat,
                    struct error *err);

#endif
