/* What an agent tells the server of its scheduler's records: of direct jobs, which its account sent
 * without Berth, and of the ended runs of Berth's own, which are charged by them. Like the rest of
 * the protocol, any message can be lost or repeated. */
#ifndef BERTH_WIRE_IMPORT_H
#define BERTH_WIRE_IMPORT_H

#include "berth/wire/views.h"

#define LIMIT_DIRECT_RUNS 200                   /* in one message */
#define LIMIT_DIRECT_GPU_HOURS INT64_C(1000000) /* of one run, so that no sum of them overflows */

/* One stay of a job on its nodes; a requeue makes another. Moments are by the cluster's clock. */
struct direct_run {
    /* These three tell it from every other run on its cluster, even where ids are reused. Slurm
     * gives a requeued job a new moment of submission; PBS keeps that, and numbers its runs. */
    const char *id;
    int64_t submitted_at, number;

    const char *attempt_id; /* of its attempt, if the job is one of Berth's; else NULL */
    bool is_recorded;       /* it is from the scheduler's accounting, which outweighs its queue */

    bool restarted;   /* it is known to follow an earlier run, */
    bool interrupted; /* or it ended in such a way that a later one may follow */

    const char *name, *account, *partition, *folder;
    const char *member; /* whose folder that is, by the profile; or NULL */
    const char *nodes, *gpu_model;
    struct resources resources; /* that the scheduler gave it */
    bool counts_gpus;           /* the record has the job's gres, so no GPUs means none */
    const char *qos;
    bool has_billing;
    int64_t billing, surcharge; /* as in an allotment */

    enum job_state state; /* of its job, if this is the latest run */
    const char *reason;
    int64_t exit_code;            /* or NONE */
    int64_t started_at, ended_at; /* 0 until then */
    int64_t elapsed_s;            /* less any time that it was suspended */
};

/* Why the scheduler does not start a job, now or later. */
enum start_obstacle {
    OBSTACLE_NONE,
    OBSTACLE_DEPENDENCY, /* the job that it depends on has ended in the other way */
    OBSTACLE_REQUEST,    /* it asks for what the cluster never gives */
};

/* A direct job as a whole, whether or not it has started. */
struct direct_job {
    const char *id, *name, *folder;
    const char *server; /* of PBS, as an offer names it; or NULL */
    bool is_range;      /* it stands for several tasks of an array, and its id can change */
    enum job_state state;
    enum start_obstacle obstacle;
    bool may_be_dropped; /* if its dependency fails, the scheduler removes it without a record */
    int64_t exit_code;   /* or NONE */
    int64_t submitted_at, started_at;
};

struct direct_jobs {
    LIST_OF(struct direct_job);
};

struct direct_runs {
    LIST_OF(struct direct_run);
    struct texts queued_from; /* the folders of all that have not ended; never sent */
    struct direct_jobs jobs;  /* never sent */
};

/* A stretch of the scheduler's records. */
struct period {
    int64_t since, until;
};

struct import {
    int64_t now_ms;
    const char *folders; /* a digest of the profile's: if it changes, the past is read again */
    struct direct_runs runs;
    bool ends_listing;  /* every run that is in the queue has now been sent, */
    struct period read; /* or every run that ended in this period; zeros for none */
};

struct import_receipt {
    struct period read;  /* by this agent, in all */
    const char *warning; /* for its log, or NULL */
};

extern const struct schema direct_run_schema, period_schema, import_schema, import_receipt_schema;

int direct_run_check(const struct direct_run *run, struct error *err);

#endif
