/* Jobs and their attempts, as the core sees them.
 *
 * The core decides for one job set at a time. A job set is a single job, or the pool of a group.
 * The pool is the tasks that wait together, and an attempt of the group takes whichever of them are
 * free.
 *
 * An attempt is one entry in one scheduler's queue. A job set may have several attempts at once,
 * but each job has one permit, and only the attempt with that permit may run the job. Giving an
 * attempt a job's permit seats the job there; a pack is an attempt with several seats. An attempt
 * with seats is a holder. An attempt without seats is a rival: if the scheduler starts it, it waits
 * at its gate for a permit.
 *
 * The members that job.c names in a schema are also SQL columns or stored JSON keys. */
#ifndef SERVER_CORE_MODEL_JOB_H
#define SERVER_CORE_MODEL_JOB_H

#include "berth/wire/import.h"
#include "core/credits/pricing.h"

/* One job in the attempt that has, or had, its permit. */
struct seat {
    int64_t job_id;
    bool stop;            /* the job is being cancelled */
    const char *folder;   /* where the job runs; NULL for the attempt's folder */
    enum outcome outcome; /* OUTCOME_NONE until the job has left the seat */
    int64_t ended_ms;
    const char *cause;
};

struct attempt {
    const char *attempt_id;
    int64_t agent_id;
    const char *cluster;
    bool online; /* the agent is online */
    struct offer offer;
    struct shape shape;

    /* The attempt was placed without a permit. This stays true after the attempt gets seats, so
     * test `seats` to tell whether the attempt is a rival now. */
    bool rival;

    bool exclusive;    /* no rival may race this attempt for its jobs */
    bool expected_now; /* placement expected it to start at once */

    enum stage stage;
    enum outcome outcome;
    enum want want;
    /* The agent may have got the order, so only a closed gate proves that the attempt never ran. */
    bool handed_over;
    bool arrived; /* the scheduler has started its wrapper, which has reached the gate */
    const char *scheduler_id, *folder, *reason, *cause;
    struct runs runs;
    struct children children;
    struct {
        LIST_OF(struct seat);
    } seats; /* all seats are filled in one step, and none is added later */

    int64_t time_s; /* the time limit that the scheduler reports, or 0; see attempt_time_s() */
    struct scheduler_records records; /* the scheduler's records of the runs that have ended */

    int64_t allocation_id; /* 0 if unmetered */
    struct tariff tariff;  /* without rates, every hour costs hourly_price */
    int64_t hourly_price;  /* of the allotment that the attempt is expected to get */
    int64_t held, charged, charged_gpu_ms;
    int64_t gate_ms; /* how long a rival occupied its nodes while it waited for a permit */

    /* The time on nodes at the last charge, by the wrapper's clock: gate_ms plus the length of the
     * runs that had ended. */
    int64_t used_ms;

    int64_t created_at, ended_at;
};

struct job {
    int64_t id, group_id;
    enum job_state state;
    const char *reason;
    const char *detail, *advice; /* set if the reason is the code of a cause */
    int64_t exit_code;           /* or NONE */
    const char *permit;          /* the id of the one attempt that may run the job, or NULL */
    const char *cancelled_by;    /* who asked to cancel the job, or NULL */
    int64_t started_at, ended_at;

    /* Whether the job is a task in its group's pool. A task that is tried again, or has
     * dependencies of its own, leaves the pool and is a job set by itself. */
    bool pooled;
    int64_t retries, resumes;
    int64_t outgrown_gb; /* the memory of the largest GPU that the job ran out of memory on */

    /* If not NULL, the job must run in this folder on this cluster. The folder is a user's own, or
     * that of the job's last try. */
    const char *pinned_cluster, *pinned_folder;

    /* The job waits for its dependencies, and for the lists of the files that it takes. */
    bool blocked;

    int64_t peak_mem_mib, cpu_efficiency; /* of the last run; peak_mem_mib is 0 if unknown */

    /* Copied from the job's holder, for `berth ls` and the history. */
    const char *cluster, *scheduler_id, *gpu_model;
    int64_t allocation_id;
};

/* The input files that a job set takes from the jobs that one agent ran. */
struct input_source {
    int64_t agent_id;
    const char *cluster;
    int64_t bytes;
};

/* How much a job set takes from earlier jobs. This is an estimate, from the sizes of their whole
 * outputs. */
struct input_sizes {
    int64_t bytes;
    struct {
        LIST_OF(struct input_source);
    } sources;
};

/* One agent's copy of a data set, which may be incomplete. */
struct data_copy {
    int64_t agent_id, missing_bytes;
};

/* A version of a data set that a job set names. */
struct data_need {
    const char *reference;
    enum data_state {
        DATA_THERE,
        DATA_REMOVED, /* removed, but kept for the unfinished jobs that name it */
        DATA_GONE,    /* removed or expired, and deleted since */
        DATA_UNKNOWN, /* never existed, or is not shared with the job set's owner */
    } state;
    struct data_version version;
    struct {
        LIST_OF(struct data_copy);
    } copies;
};

/* Why a restore keeps a job set's free jobs from getting a permit. All zeros if it does not. */
struct restore_block {
    /* The clusters whose agents may have run the jobs, and have not replayed their journals yet. */
    struct texts awaited_clusters;
    const char *given_up_by;      /* an admin who gave up on the answer of such an agent, */
    const char *given_up_cluster; /* and that agent's cluster */
    bool spec_is_lost;            /* the jobs are known only from an agent's journal */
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
    struct policy task_policy; /* the dependencies that an unpooled task has of its own */
    int64_t updated_at;
    const char *signer; /* the key that signed the spec, or NULL */
    bool blocked;       /* by its dependencies, or by one of the next three members */
    bool held;          /* by `berth hold` */
    bool too_early;     /* policy.begin_at has not come */
    struct restore_block restore;
    /* If not NULL, the only cluster where the set can run, since its folder is there. */
    const char *pinned_cluster;
    int64_t outgrown_gb; /* as in struct job; only for a single job */
    bool in_place;       /* it runs in the user's own folder, not in a snapshot */
    int64_t code_bytes;
    struct input_sizes inputs;
    /* The versions in needs.data, as they are now. Not in the schema, nor in the request class. */
    struct {
        LIST_OF(struct data_need);
    } data;
    /* `pack` is how many tasks one attempt runs (0 counts as 1). `at_once` is how many tasks may
     * run at the same time (0 for no limit). */
    int64_t pack, at_once;
    const char *reason; /* why a group's tasks wait */

    /* A group is too large to load whole. Of its attempts, store/job_sets.c loads those that have
     * not started, those that ended without running, and the attempt that an event is about. Of its
     * jobs, it loads those in the seats of these attempts, and the next free tasks. */
    struct {
        LIST_OF(struct job);
    } jobs;
    struct {
        LIST_OF(struct attempt);
    } attempts;     /* the oldest first */
    bool has_more;  /* the group has more free tasks than were loaded */
    int64_t others; /* the group's unfinished tasks that are neither free nor loaded */
};

extern const struct schema seat_schema, attempt_schema, job_schema, input_sizes_schema,
    job_set_schema;

/* The set's request class: a digest that is the same for all new single jobs that placement cannot
 * tell apart. NULL for a job that first waits for a dependency, for `berth release` or for its
 * --begin. */
const char *job_set_request_class(struct arena *arena, const struct job_set *set);

bool job_set_is_blocked_by_restore(const struct job_set *set);

/* These return NULL if the set has no attempt or job with that id. */
struct attempt *job_set_attempt(const struct job_set *set, const char *attempt_id);
struct job *job_set_job(const struct job_set *set, int64_t id);

/* The attempt's time limit: the scheduler's if that is known, which can differ from the request. */
int64_t attempt_time_s(const struct attempt *attempt);

/* Whether the attempt is in a scheduler's queue or on its way there: it has never run, and has not
 * been withdrawn. */
bool attempt_is_pending(const struct attempt *attempt);

/* Whether the attempt is a holder whose permits could still move to a rival. */
bool attempt_can_lose_permits(const struct attempt *attempt);

/* Whether the job is ready to be seated: it is unfinished and not blocked, and no attempt has its
 * permit. */
bool job_is_free(const struct job_set *set, const struct job *job);

/* Whether a group has too few of its free tasks loaded to fill an attempt. Nothing can then be
 * decided about its attempts until it is loaded again. */
bool job_set_needs_reload(const struct job_set *set);

/* How many of the set's free jobs could be seated now, without exceeding at_once. */
int64_t job_set_seatable(const struct job_set *set);

/* How many rivals the set could use: enough for its free jobs, and one for each holder that could
 * lose its permits. */
int64_t job_set_demand(const struct job_set *set);

#endif
