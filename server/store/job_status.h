/* What decides whether a job, or a whole group, can be held, released or updated. */
#ifndef SERVER_STORE_JOB_STATUS_H
#define SERVER_STORE_JOB_STATUS_H

#include "berth/model/spec.h"
#include "db/pool.h"

struct job_status {
    int64_t lead_id; /* the job, or the group's first task */
    int64_t user_id;
    int64_t group_id; /* set also if a single task was named */
    const char *user;
    bool has_started; /* at least one of the jobs has started */
    bool has_ended;   /* all of the jobs have ended */
    bool is_held;
    bool is_seated;      /* an attempt has the permit of a job that has not started */
    bool has_task_links; /* some task has predecessors that its group does not have */
    bool is_interactive;
};

/* Takes the lock. */
int store_job_status(struct tx *tx, struct reference id, struct job_status *status,
                     struct error *err);

#endif
