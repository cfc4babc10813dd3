/* The interface between the agent and a batch scheduler.
 *
 * A back end fills in a struct scheduler. In its folder one or two files run the scheduler's
 * commands (command.h), and the others only parse their output, so that they can be tested on
 * recordings. A new back end is a folder here, a row in backends/backends.c, and its batch
 * directives in common/batch/. */
#ifndef AGENT_SCHEDULER_SCHEDULER_H
#define AGENT_SCHEDULER_SCHEDULER_H

#include "berth/os/process.h"
#include "berth/wire/import.h"
#include "config/agent.h"
#include "scheduler/attempt_index.h"

enum scheduler_job_state {
    LISTED_PENDING,
    LISTED_HOPELESS, /* pending, for a reason that will never go away */
    LISTED_ACTIVE,   /* running, or in a state that we do not know: not finished */
    LISTED_EXITED,   /* ended by itself; this state and those after it are final */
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
    bool stranded;     /* its launch failed, and Slurm holds it until someone releases it */
    const char *tag;   /* see batch_tag(); NULL if it is only the attempt id */
    int64_t time_s;    /* its time limit; 0 for none, or if the scheduler does not say */
    bool is_renamed;   /* the site changed its name, so it cannot be cancelled by its tag */
};

struct gpus_in_use {
    const char *partition;
    int64_t gpus;
};

/* One answer of the scheduler about this account's jobs. */
struct listing {
    int64_t began_at;
    int64_t began_steady; /* the same time, by clock_steady() */
    bool is_partial;      /* one of the site's servers did not answer */
    struct {
        LIST_OF(struct scheduler_job);
    } jobs;
    struct attempt_index by_id; /* of those jobs; whoever has added many makes it anew */
    struct {
        LIST_OF(struct gpus_in_use);
    } gpus_in_use;                   /* by this account's running jobs, Berth's or not */
    struct scheduler_records direct; /* all runs of direct jobs, and the ended ones of Berth's */
    const void *for_survey;          /* what the back end's survey() can reuse; or NULL */
};

/* Facts about a node that the record of a direct job may lack. */
struct node_info {
    const char *name, *gpu_model; /* gpu_model may be NULL */
    int64_t threads;              /* of each core; 0 if not known */
};

struct node_infos {
    LIST_OF(struct node_info);
};

/* An attempt that has been submitted, and whose job the listing should find. */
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
    const char *probe_program; /* a command that shows the scheduler is installed; or NULL */

    /* Fills in the profile's offers and qos, which are empty, and its cluster_id. Returns 1, with
     * the cause in ERR, if a query failed and the result is partial. */
    int (*discover)(struct arena *arena, struct agent *agent, struct error *err);

    /* Lists the account's jobs. A failure says nothing about any job. Nor does a job's absence
     * prove that it has ended: the scheduler's answer can be late or cut short. */
    int (*list)(struct arena *arena, const struct agent *agent, struct tracked_attempts tracked,
                struct listing *listing, struct error *err);

    /* Fills in the survey's nodes, and the queue lengths and usage in its offers. Those offers are
     * a copy of the profile's. */
    int (*survey)(struct arena *arena, const struct agent *agent, const struct listing *listing,
                  struct survey *survey, struct error *err);

    /* ERROR_REFUSED is a final refusal, and ERROR_BUSY a temporary one. After any other failure the
     * job may have been queued all the same. */
    int (*submit)(struct arena *arena, const struct agent *agent, const struct launch *launch,
                  const char **id, struct error *err);

    /* Cancels by the tag in the job's name, never by id: a scheduler that crashed may give an id to
     * a second job. */
    int (*cancel)(struct arena *arena, const struct agent *agent, const char *tag,
                  struct error *err);

    /* Adds the cluster's nodes to NODES. NULL for a back end that has no direct jobs. */
    int (*describe_nodes)(struct arena *arena, const struct agent *agent, struct node_infos *nodes,
                          struct error *err);

    /* Adds the direct runs that ended in the window, and perhaps others, from the scheduler's
     * accounting or history. ERROR_TOO_LARGE asks for a narrower window. NULL for a scheduler that
     * keeps no records beside its queue. */
    int (*read_history)(struct arena *arena, const struct agent *agent, struct period window,
                        struct scheduler_records *runs, struct error *err);

    /* Cancels by id, so JOBS must come from a listing that was just taken: ids are reused. One call
     * may cancel only the start of a very long list. NULL for a back end that has no direct
     * jobs. */
    int (*cancel_direct)(struct arena *arena, const struct agent *agent, struct direct_jobs jobs,
                         struct error *err);

    /* Whether the installed probe_program is this scheduler's, since several schedulers have a
     * qsub. NULL for a back end that needs no such test. */
    bool (*recognise)(struct arena *arena, const struct agent *agent);

    /* The environment variables that tell its commands where their server is, up to a NULL. NULL
     * for a back end that has no server. */
    const char *const *server_variables;

    const void *variant; /* for functions that back ends share; see pbs/variant.h */
};

extern const struct scheduler slurm_scheduler, torque_scheduler, pbspro_scheduler, local_scheduler;

bool scheduler_job_has_ended(const struct scheduler_job *listed);

/* The attempt's job, or NULL if it is not listed. An attempt can have duplicate jobs. ID, unless it
 * is NULL, names the job that passed the gate, and only that job matches. Without an ID an
 * unfinished job is preferred. */
const struct scheduler_job *listing_find(const struct listing *listing, const char *attempt_id,
                                         const char *id);

#endif
