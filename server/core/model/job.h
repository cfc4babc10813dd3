/* Jobs and their attempts, as the server decides about them.
 *
 * It decides for a party at a time: a single job, or those tasks of a group that are in line. An
 * attempt is a party's place in one scheduler's queue, and giving it a job's permit seats that job.
 * An attempt with seats is a holder, and one without is a rival. */
#ifndef SERVER_CORE_MODEL_JOB_H
#define SERVER_CORE_MODEL_JOB_H

#include "berth/wire/import.h"
#include "core/credits/pricing.h"

struct seat {
    int64_t job_id;
    bool stop;            /* its job is being cancelled */
    const char *folder;   /* NULL for the attempt's */
    enum outcome outcome; /* none until the job has left it */
    int64_t ended_ms;
    const char *cause;
};

struct attempt {
    const char *attempt_id;
    int64_t agent_id;
    const char *cluster;
    bool online; /* its agent is */
    struct offer offer;
    struct shape shape;
    bool rival;     /* it was placed without a permit */
    bool exclusive; /* no rival may race for its jobs */
    bool prompt;    /* it was expected to start at once */

    enum stage stage;
    enum outcome outcome;
    enum want want;
    bool handed_over; /* its agent may have heard of it, so only the gate can say it never ran */
    bool arrived;     /* its wrapper has come to the gate */
    const char *scheduler_id, *folder, *reason, *cause;
    struct runs runs;
    struct children children;
    struct {
        LIST_OF(struct seat);
    } seats; /* filled once, and all at once */

    int64_t time_s; /* the limit that its scheduler says it holds, or 0; see attempt_time_s() */
    struct direct_runs records; /* its scheduler's, of the runs that have ended */

    int64_t allocation_id; /* 0 if unmetered */
    struct tariff tariff;  /* without rates, every hour costs hourly_price */
    int64_t hourly_price;  /* of what it is expected to get */
    int64_t held, charged, charged_gpu_ms;
    int64_t gate_ms; /* for which a rival held its nodes before it had a permit, or left */
    int64_t used_ms; /* at the gate and in ended runs, by the wrapper, when it was last charged */
    int64_t created_at, ended_at;
};

struct job {
    int64_t id, group_id;
    enum job_state state;
    const char *reason;
    const char *detail, *advice; /* if the reason is the code of a cause */
    int64_t exit_code;           /* or NONE */
    const char *permit;          /* the token of the one attempt that may run it, or NULL */
    const char *cancelled_by;    /* once someone has asked */
    int64_t started_at, ended_at;

    bool pooled; /* a task leaves its group's line to be tried again, and is then its own party */
    int64_t retries, resumes;
    int64_t outgrown_gb;             /* the largest GPU that it ran out of memory on */
    const char *home_cluster, *home; /* the user's folder that it must go on in */
    bool blocked;                    /* until the files that it takes have been listed */

    int64_t peak_mem_mib, cpu_efficiency; /* of its last run; the first is 0 if unknown */

    /* Of its attempt, for the history. */
    const char *cluster, *scheduler_id, *gpu_model;
    int64_t allocation_id;
};

/* The files that a party takes from the jobs that one agent ran. */
struct input_source {
    int64_t agent_id;
    const char *cluster;
    int64_t bytes;
};

/* An estimate, from the sizes of whole outputs. */
struct input_sizes {
    int64_t bytes;
    struct {
        LIST_OF(struct input_source);
    } sources;
};

/* Why a restore keeps a job set's free jobs from getting a permit. All zeros if it does not. */
struct restore_block {
    struct texts awaited_clusters; /* whose agents may have run the jobs, and have not yet said */
    const char *given_up_by;       /* an admin who gave up on the answer of such an agent, */
    const char *given_up_cluster;  /* and that agent's cluster */
    bool spec_is_lost;             /* the jobs are known only from an agent's journal */
};

struct job_set {
    int64_t job_id;   /* the single job's, or the group's first */
    int64_t group_id; /* 0 for a single job */
    int64_t user_id;
    const char *user, *project;

    struct resources resources;
    struct texts clusters;
    struct needs needs;
    struct policy policy;
    struct policy task_policy; /* what a task waits for beyond that */
    int64_t updated_at;
    const char *signer; /* the key that signed it, or NULL */
    bool blocked;       /* by the jobs that it comes after, or by one of the next three */
    bool held;          /* by `berth hold` */
    bool too_early;     /* policy.begin_at has not come */
    struct restore_block restore;
    const char *home_cluster; /* or NULL */
    int64_t outgrown_gb;      /* a single job's */
    bool in_place;            /* it runs in a folder of the user's own */
    int64_t code_bytes;
    struct input_sizes inputs;
    int64_t pack, at_once; /* 0 is as 1; and for no limit */
    const char *reason;    /* why a group's tasks wait */

    /* A group is too large to load whole. It comes with its attempts that have not started, those
     * that came to nothing, the one that an event is about, their jobs, and its next free tasks. */
    struct {
        LIST_OF(struct job);
    } jobs;
    struct {
        LIST_OF(struct attempt);
    } attempts;     /* the oldest first */
    bool has_more;  /* free tasks than these */
    int64_t others; /* unfinished tasks that are neither free nor among these */
};

extern const struct schema seat_schema, attempt_schema, job_schema, input_sizes_schema,
    job_set_schema;

/* The same for all new single jobs that placement cannot tell apart. NULL for one that waits for
 * anything else. */
const char *job_set_request_class(struct arena *arena, const struct job_set *set);

bool job_set_is_blocked_by_restore(const struct job_set *set);

/* These are NULL if the party has none such. */
struct attempt *job_set_attempt(const struct job_set *set, const char *attempt_id);
struct job *job_set_job(const struct job_set *set, int64_t id);

/* Its time limit: the scheduler's, which can differ from what was asked for. */
int64_t attempt_time_s(const struct attempt *attempt);

/* Whether it has a place in a queue, or is on its way there, and has not been called back. */
bool attempt_is_pending(const struct attempt *attempt);

/* Whether a rival could still get its jobs' permits. */
bool attempt_can_yield(const struct attempt *attempt);

/* Whether it waits for a permit to be given to some attempt. */
bool job_is_free(const struct job_set *set, const struct job *job);

/* Whether it has used up the free tasks that were loaded, and so cannot tell what it needs. */
bool job_set_is_short(const struct job_set *set);

/* How many of its jobs are free, and could be seated now within at_once. */
int64_t job_set_free(const struct job_set *set);

/* How many attempts it could still use: for its free jobs, and for those that would be yielded. */
int64_t job_set_demand(const struct job_set *set);

#endif
