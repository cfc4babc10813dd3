/* New jobs and groups, and what never changes about them, such as their secrets. */
#ifndef SERVER_STORE_JOBS_H
#define SERVER_STORE_JOBS_H

#include "berth/model/tasks.h"
#include "berth/wire/views.h"
#include "db/pool.h"
#include "store/access.h"

/* In SQL, why the job "j" is as it is. It waits for the reason of the oldest of its kind. */
#define JOB_REASON                                                                                 \
    "CASE WHEN j.request_class IS NULL THEN j.reason"                                              \
    " ELSE (SELECT reason FROM oldest_of_class(j.request_class)) END"

/* What a submission comes with, beside its spec. */
struct submitted {
    struct bytes sent;         /* the lab's copy of the spec */
    const char *request_class; /* job_set_request_class()'s */
    const char *signer;        /* the key that signed it, or NULL */
    int64_t tree_id;           /* of its files, or 0 */
};

struct creation {
    struct indices ids;
    int64_t group_id; /* or 0 */
};

/* Makes the job, or the group with all its tasks. SPEC is the lab's copy. */
int store_jobs_add(struct tx *tx, const struct caller *sender, const struct spec *spec,
                   struct submitted with, struct creation *made, struct error *err);

/* These fail with the sentence for an id that nothing has. */
int store_job_unknown(int64_t id, struct error *err);
int store_group_unknown(int64_t id, struct error *err);

/* The JSON of a struct secrets, which a group's tasks share. Reading gives nothing if there are
 * none, or their key is lost; erasing waits for the last task. */
int store_secrets_add(struct tx *tx, int64_t job_id, const struct secrets *secrets,
                      struct error *err);
int store_secrets_read(struct tx *tx, int64_t job_id, struct bytes *secrets, struct error *err);
int store_secrets_erase(struct tx *tx, int64_t job_id, struct error *err);

/* How far what a job comes after has got. For a group it is a task that did not succeed, or else
 * one that is unfinished, or else any. */
struct progress {
    int64_t id;
    enum job_state state;
};

int store_progress(struct tx *tx, struct reference of, struct progress *progress,
                   struct error *err);

/* The seat that a job has now, or in which it last ran. */
struct last_seat {
    const char *attempt_id; /* NULL if there is none */
    int64_t number, agent_id, user_id;
    int64_t lead_id; /* the job that the attempt's folder is named for */
    bool has_run, has_left;
    const char *cluster, *folder, *scheduler_id, *node;
    struct survey survey; /* of its agent */
};

int store_last_seat(struct tx *tx, int64_t job_id, struct last_seat *seat, struct error *err);

struct agent_attempt {
    int64_t job_id;
    const char *snapshot, *credential_archive; /* blobs' keys, or NULL */
    int64_t tree_id;
};

/* What an agent may reach through a token: its own attempts, while they last.
 * Any other is ERROR_NOT_FOUND. */
int store_agent_attempt_find(struct tx *tx, int64_t agent_id, const char *attempt_id,
                             struct agent_attempt *attempt, struct error *err);

/* The job in a seat of such an attempt; ERROR_NOT_FOUND once it has left. */
int store_seat_job(struct tx *tx, const char *attempt_id, int64_t seat, int64_t *job_id,
                   struct error *err);

#endif
