/* What the agent needs of a scheduler. A back end is a folder here, a row in scheduler.c, and the
 * directives that it reads, in common/batch/. */
#ifndef AGENT_SCHEDULER_SCHEDULER_H
#define AGENT_SCHEDULER_SCHEDULER_H

#include "berth/os/process.h"
#include "berth/wire/import.h"
#include "config/agent.h"

enum scheduler_job_state {
    LISTED_PENDING,
    LISTED_HOPELESS, /* pending, for a reason that will never go away */
    LISTED_ACTIVE,   /* running, or in a state that we do not know: not finished */
    LISTED_EXITED,   /* the rest have finished; this one by itself */
    LISTED_TIMEOUT,
    LISTED_CANCELLED,
    LISTED_OUT_OF_MEMORY,
    LISTED_EVICTED, /* a node failed, or it was pre-empted */
};

/* One of Berth's jobs, as the scheduler lists it. */
struct scheduler_job {
    const char *attempt_id, *id;
    enum scheduler_job_state state;
    const char *detail; /* the scheduler's own words: why it waits, or how it ended; or NULL */
    int64_t restarts;
    int64_t elapsed_s; /* of its latest run, or NONE */
    int64_t exit_code; /* or NONE */
    bool stranded;     /* its launch failed, and it is held until someone steps in */
    const char *tag;   /* see batch_tag(); NULL for the token alone */
    int64_t time_s;    /* the limit that the scheduler holds; 0 for none, or if it does not say */
    bool is_renamed;   /* by the site, so that it cannot be cancelled by its tag */
};

struct gpus_in_use {
    const char *partition;
    int64_t gpus;
};

struct listing {
    int64_t began_at;
    int64_t began_steady; /* the same moment, by clock_steady() */
    bool is_partial;      /* one of the site's servers did not answer */
    struct {
        LIST_OF(struct scheduler_job);
    } jobs;
    struct {
        LIST_OF(struct gpus_in_use);
    } gpus_in_use;             /* by all of this account's running jobs, Berth's or not */
    struct direct_runs direct; /* all runs of direct jobs, and the ended ones of Berth's */
    const void *for_survey;    /* the back end's own: what its survey need not ask again; or NULL */
};

/* What the record of a direct job may not say about its node. */
struct node_info {
    const char *name, *gpu_model; /* the second may be NULL */
    int64_t threads;              /* of each core; 0 if not known */
};

struct node_infos {
    LIST_OF(struct node_info);
};

/* An attempt that the agent is following. */
struct tracked_attempt {
    const char *attempt_id;
    int64_t submitted_at;
    const char *tag;
    const char *id; /* NULL if its submission gave none */
};

struct tracked_attempts {
    LIST_OF(struct tracked_attempt);
};

struct launch {
    const char *attempt_id, *folder;
    const char *batch_path;
    const struct offer *offer;
    const struct shape *shape;
};

/* Every call has a deadline, and makes a fixed number of queries however many jobs there are. */
struct scheduler {
    const char *name;
    const char *probe_program; /* a program whose presence shows that it is here; NULL for none */

    /* Fills in the profile's offers and qos, which are empty. Returns 1, with the cause in ERR, if
     * it had to do without an answer. */
    int (*discover)(struct arena *arena, struct agent *agent, struct error *err);

    /* A failure means "unknown". So may a job's absence: the answer can be late or cut short. */
    int (*list)(struct arena *arena, const struct agent *agent, struct tracked_attempts tracked,
                struct listing *listing, struct error *err);

    /* Fills in the survey's nodes, and the figures of its offers, which are a copy. */
    int (*survey)(struct arena *arena, const struct agent *agent, const struct listing *listing,
                  struct survey *survey, struct error *err);

    /* ERROR_REFUSED is a clear no, and ERROR_BUSY a no for now. After any other failure the job may
     * exist all the same. */
    int (*submit)(struct arena *arena, const struct agent *agent, const struct launch *launch,
                  const char **id, struct error *err);

    /* By the tag in its name, never by id: a scheduler that crashed may give an id to
     * a second job. */
    int (*cancel)(struct arena *arena, const struct agent *agent, const char *tag,
                  struct error *err);

    /* Adds to HOSTS. NULL for a back end that has no direct jobs. */
    int (*describe_nodes)(struct arena *arena, const struct agent *agent, struct node_infos *nodes,
                          struct error *err);

    /* Adds the direct runs that ended in the window, and perhaps others. ERROR_TOO_LARGE asks for a
     * narrower one. NULL for a scheduler that keeps no records beside its queue. */
    int (*read_history)(struct arena *arena, const struct agent *agent, struct period window,
                        struct direct_runs *runs, struct error *err);

    /* JOBS must come from a listing that was just taken, since ids are reused. Of very many it may
     * cancel only the first. NULL for a back end that has no direct jobs. */
    int (*cancel_direct)(struct arena *arena, const struct agent *agent, struct direct_jobs jobs,
                         struct error *err);

    /* Whether the telltale is this scheduler's, where others have one of that name; or NULL. */
    bool (*recognise)(struct arena *arena, const struct agent *agent);

    /* The environment variables that tell its commands where their server is, up to a NULL. NULL
     * for a back end that has no server. */
    const char *const *server_variables;

    const void *variant; /* for functions that serve more than one back end */
};

extern const struct scheduler slurm_scheduler, torque_scheduler, pbspro_scheduler, local_scheduler;

bool scheduler_job_has_ended(const struct scheduler_job *listed);

/* The attempt's job, or NULL if it is not listed. ID is that of the one that passed the gate, for
 * which no duplicate can speak. Without one, a job that is not finished comes first. */
const struct scheduler_job *listing_find(const struct listing *listing, const char *attempt_id,
                                         const char *id);

#endif
