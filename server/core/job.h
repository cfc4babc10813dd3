/* A job and its attempts, as the server decides about them. */
#ifndef SERVER_CORE_JOB_H
#define SERVER_CORE_JOB_H

#include "berth/api.h"

/* One place in a scheduler's queue. */
struct attempt {
    const char *token;
    int64_t agent_id;
    const char *cluster;
    struct offer offer;
    struct shape shape;

    enum stage stage;
    enum outcome outcome;
    enum want want;
    bool handed_over; /* its agent may have heard of it, so only the gate can say it never ran */
    const char *scheduler_id, *folder, *reason;
    struct runs runs;

    int64_t allocation_id; /* 0 if unmetered */
    int64_t hourly_price, held, charged;
    int64_t used_ms; /* the time that has been charged */
    int64_t created_at, ended_at;
};

struct job {
    int64_t id, user_id;
    const char *user;
    struct resources resources;
    struct texts clusters;
    struct needs needs;

    enum job_state state;
    const char *reason;
    int64_t exit_code;        /* or NONE */
    const char *permit;       /* the token of the one attempt that may run it, or NULL */
    const char *cancelled_by; /* once someone has asked */
    int64_t started_at, ended_at;
    struct {
        LIST_OF(struct attempt);
    } attempts; /* the oldest first */
};

extern const struct schema attempt_schema, job_schema;

/* NULL if the job has no such attempt. */
struct attempt *job_attempt(const struct job *job, const char *token);

#endif
