/* The states of a job, and the state of a group that follows from those of its tasks.
 * server/core/state/ moves a job between them, and docs/architecture.md has the diagram. */
#ifndef BERTH_MODEL_JOB_STATE_H
#define BERTH_MODEL_JOB_STATE_H

#include "berth/base/record.h"

/* Code compares these states, so their order matters. JOB_RUNNING and the later states mean that
 * the job has started or ended. JOB_SUCCEEDED and the later states are final. The states after
 * JOB_SUCCEEDED are bad ends. JOB_LOST must stay the last. */
enum job_state {
    JOB_WAITING, /* at the server */
    JOB_QUEUED,  /* in a scheduler */
    JOB_RUNNING,
    JOB_SUCCEEDED,
    JOB_FAILED,
    JOB_TIMEOUT,
    JOB_CANCELLED,
    JOB_LOST,
};

#define UNFINISHED_STATES "waiting,queued,running"
#define BAD_STATES "failed,timeout,cancelled,lost"

extern const char *const job_state_names[];

bool job_state_is_final(enum job_state state);

/* "failed,timeout", into a struct texts. */
parse_fn parse_job_states;

/* How many of a group's tasks are in each state. */
struct task_counts {
    int64_t total, waiting, queued, running, succeeded, failed, timeout, cancelled, lost;
};

extern const struct schema task_counts_schema;

/* A group's state. It is running, queued or waiting if any task is, in that order. Once all tasks
 * have ended, it is the first of failed, lost, timeout, cancelled and succeeded that any task
 * has. */
enum job_state task_counts_state(const struct task_counts *counts);

#endif
