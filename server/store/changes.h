/* Holding, releasing and updating a job or a whole group. */
#ifndef SERVER_STORE_CHANGES_H
#define SERVER_STORE_CHANGES_H

#include "berth/model/tasks.h"
#include "db/pool.h"

struct job_status {
    int64_t lead_id, user_id;
    int64_t group_id; /* also where one task was named */
    const char *user;
    bool has_started, has_ended; /* any of it; all of it */
    bool is_held;
    bool is_seated; /* a job of it that has not started has its permit in some queue */
    bool has_task_links, is_interactive;
};

/* It takes the lock. */
int store_job_status(struct tx *tx, struct reference id, struct job_status *status,
                     struct error *err);

int store_hold(struct tx *tx, struct reference id, bool held, struct error *err);

/* Replaces all that comes from the spec but its files and links, and drops its sealed spec, secrets
 * and signature. SERIES is of the lab's copy, and SENT its bytes. */
int store_spec_replace(struct tx *tx, const struct job_status *status, const struct series *series,
                       struct bytes sent, struct error *err);

#endif
