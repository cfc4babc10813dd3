/* Adding jobs and groups; their secrets; and small look-ups of a job, its seat or its attempt. */
#ifndef SERVER_STORE_JOBS_H
#define SERVER_STORE_JOBS_H

#include "berth/model/tasks.h"
#include "berth/wire/views.h"
#include "db/pool.h"
#include "store/access.h"

/* In SQL, the reason that is shown for the job "j". A job in a request class shows the reason of
 * the class's oldest job, since placement looks only at that job. */
#define JOB_REASON                                                                                 \
    "CASE WHEN j.request_class IS NULL THEN j.reason"                                              \
    " ELSE (SELECT reason FROM oldest_of_class(j.request_class)) END"

/* In SQL, whether the job "j" is in the hands of an agent that is offline. */
#define JOB_IS_STALE                                                                               \
    "j.ended_at IS NULL AND EXISTS (SELECT FROM agents a WHERE NOT online(a) AND a.id IN"          \
    " (SELECT agent_id FROM attempts WHERE attempt_id = permit UNION ALL SELECT agent_id"          \
    "  FROM direct_runs WHERE job_id = j.id AND listings IS NOT NULL))"

/* What a submission comes with, beside its spec. */
struct submitted {
    struct bytes sent;         /* the lab's copy of the spec */
    const char *request_class; /* from job_set_request_class(), or NULL */
    const char *signer;        /* the key that signed the spec, or NULL */
    int64_t tree_id;           /* of the job's files, or 0 */
};

/* The jobs that a submission has made. */
struct created_jobs {
    struct indices ids;
    int64_t group_id; /* or 0 */
};

/* Makes the job, or the group with all its tasks. SPEC is the lab's copy, without credentials. */
int store_jobs_add(struct tx *tx, const struct caller *sender, const struct spec *spec,
                   struct submitted with, struct created_jobs *made, struct error *err);

/* These always fail, with the message for an id that does not exist. */
int store_job_unknown(int64_t id, struct error *err);
int store_group_unknown(int64_t id, struct error *err);
int store_reference_unknown(struct reference id, struct error *err);

/* A job's secrets are stored encrypted, as the JSON of a struct secrets; a group's tasks share one
 * copy. Reading gives no bytes if there are no secrets or their key is lost. Erasing does nothing
 * until a group's last task has ended. */
int store_secrets_add(struct tx *tx, int64_t job_id, const struct secrets *secrets,
                      struct error *err);
int store_secrets_read(struct tx *tx, int64_t job_id, struct bytes *secrets, struct error *err);
int store_secrets_erase(struct tx *tx, int64_t job_id, struct error *err);

/* The state of a job or group, as a job that waits for it sees it. A group has the state of one of
 * its tasks: a task that ended without success, or else an unfinished task, or else a task that
 * succeeded. */
struct dependency_state {
    int64_t id;
    enum job_state state;
};

int store_dependency_state(struct tx *tx, struct reference of, struct dependency_state *progress,
                           struct error *err);

/* The seat that a job has now, or in which it last ran. */
struct last_seat {
    const char *attempt_id; /* NULL if the job has no such seat */
    int64_t number, agent_id, user_id;
    int64_t lead_id; /* the job that the attempt's folder is named for */
    bool has_run, has_left;
    const char *cluster, *folder, *scheduler_id, *node;
    struct survey survey; /* of the attempt's agent */
};

int store_last_seat(struct tx *tx, int64_t job_id, struct last_seat *seat, struct error *err);

struct agent_attempt {
    int64_t job_id;
    const char *snapshot, *credential_archive; /* blobs' keys, or NULL */
    int64_t tree_id;
};

/* Finds an attempt for an agent that names it by its id. An attempt that has ended, or that is
 * another agent's, is ERROR_NOT_FOUND. */
int store_agent_attempt_find(struct tx *tx, int64_t agent_id, const char *attempt_id,
                             struct agent_attempt *attempt, struct error *err);

/* The job in a seat of the attempt. ERROR_NOT_FOUND once the job has left the seat. */
int store_seat_job(struct tx *tx, const char *attempt_id, int64_t seat, int64_t *job_id,
                   struct error *err);

#endif
