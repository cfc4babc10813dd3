/* Jobs and attempts as the state machine needs them. Only apply.c may save them. */
#ifndef SERVER_STORE_JOBS_H
#define SERVER_STORE_JOBS_H

#include "core/job.h"
#include "store/db.h"

/* SENT is the spec's exact bytes. */
int store_job_add(struct tx *tx, int64_t user_id, const struct spec *spec, struct bytes sent,
                  int64_t *id, struct error *err);

/* Loads a job in order to change it, so this takes the lock. */
int store_job_load(struct tx *tx, int64_t id, struct job *job, struct error *err);

/* Fails with the sentence for an id that no job has. */
int store_job_unknown(int64_t id, struct error *err);

/* The first job after the id AFTER that has not started; returns 0 if there is none. */
int store_job_next_unstarted(struct tx *tx, int64_t after, int64_t *id, struct error *err);

int store_job_spec(struct tx *tx, int64_t id, struct bytes *spec, struct error *err);

int store_job_save(struct tx *tx, const struct job *job, struct error *err);
int store_attempt_save(struct tx *tx, const struct job *job, const struct attempt *attempt,
                       struct error *err);

/* The JSON of a struct secrets. Reading gives nothing if there are none, or no longer. */
int store_secrets_add(struct tx *tx, int64_t job_id, struct bytes secrets, struct error *err);
int store_secrets_read(struct tx *tx, int64_t job_id, struct bytes *secrets, struct error *err);
int store_secrets_erase(struct tx *tx, int64_t job_id, struct error *err);

struct errand {
    int64_t job_id;
    const char *snapshot; /* a blob's key, or NULL */
};

/* What an agent may reach through a token: its own attempts, while they last.
 * Any other is ERROR_NOT_FOUND. */
int store_errand_find(struct tx *tx, int64_t agent_id, const char *token, struct errand *errand,
                      struct error *err);

#endif
