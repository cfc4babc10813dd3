/* The messages in which an agent sends its scheduler's records to the server. There are records of
 * direct jobs, which the agent's Unix account submitted without Berth. There are also records of
 * the ended runs of Berth's own jobs, from which the server corrects their charges. Like the rest
 * of the protocol, any message can be lost or repeated. */
#ifndef BERTH_WIRE_IMPORT_H
#define BERTH_WIRE_IMPORT_H

#include "berth/wire/views.h"

#define LIMIT_DIRECT_RUNS 200                   /* scheduler records in one message */
#define LIMIT_DIRECT_GPU_HOURS INT64_C(1000000) /* of one run, so that no sum of them overflows */

/* The scheduler's record of one run, of a direct job or of one of Berth's own. A requeue makes
 * another run. Times are by the cluster's clock. */
struct scheduler_record {
    /* Together, id, submitted_at and number identify the run on its cluster, even where ids are
     * reused. Slurm gives a requeued job a new submission time; PBS keeps the time, and numbers the
     * runs. */
    const char *id;
    int64_t submitted_at, number;

    const char *attempt_id; /* if the job is one of Berth's; else NULL */
    bool is_recorded;       /* from the scheduler's accounting, which is trusted over its queue */

    bool restarted;   /* the run is known to follow an earlier run */
    bool interrupted; /* the run ended in such a way that another may follow */

    const char *name, *account, *partition, *folder;
    const char *member; /* who owns that folder, according to the profile; or NULL */
    const char *nodes, *gpu_model;
    struct resources resources; /* what the scheduler gave the job */
    bool counts_gpus;           /* the record lists the job's gres, so 0 GPUs really means none */
    const char *qos;
    bool has_billing;
    int64_t billing, surcharge; /* see struct allotment */

    enum job_state state; /* the job's state, if this is its latest run */
    const char *reason;
    int64_t exit_code;            /* or NONE */
    int64_t started_at, ended_at; /* 0 until that has happened */
    int64_t elapsed_s;            /* without any time that the job was suspended */
};

/* Why the scheduler will never start a job. */
enum start_obstacle {
    OBSTACLE_NONE,
    OBSTACLE_DEPENDENCY, /* its dependency cannot be met, as when afterok's job failed */
    OBSTACLE_REQUEST,    /* it asks for what the cluster never gives */
};

/* A direct job as a whole, whether or not it has started. */
struct direct_job {
    const char *id, *name, *folder;
    const char *server; /* the PBS server, as an offer names it; or NULL */
    bool is_range;      /* the entry stands for several tasks of an array, and its id can change */
    enum job_state state;
    enum start_obstacle obstacle;
    bool may_be_dropped; /* if its dependency fails, the scheduler removes it without a record */
    int64_t exit_code;   /* or NONE */
    int64_t submitted_at, started_at;
    int64_t tasks; /* that it stands for in a listing; the id of a range may be cut short */
};

struct direct_jobs {
    LIST_OF(struct direct_job);
};

struct scheduler_records {
    LIST_OF(struct scheduler_record);
    struct texts queued_from; /* the folders of the direct jobs that have not ended; never sent */
    struct direct_jobs jobs;  /* never sent */
};

/* A period of the scheduler's records. */
struct period {
    int64_t since, until;
};

struct import {
    int64_t now_ms;

    /* A digest of the profile's folders; if it changes, old records are read again. */
    const char *folders;
    struct scheduler_records runs;
    bool ends_listing;  /* every run that is in the queue has now been sent */
    struct period read; /* every run that ended in this period has now been sent; zeros for none */
};

struct import_receipt {
    struct period read;  /* the whole period that this agent has imported so far */
    const char *warning; /* for the agent's log, or NULL */
};

extern const struct schema scheduler_record_schema, period_schema, import_schema,
    import_receipt_schema;

int scheduler_record_check(const struct scheduler_record *run, struct error *err);

#endif
