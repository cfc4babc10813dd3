/* What agent and server say to each other.
 *
 * The exchange is level-triggered: an order is the whole wanted state of an attempt, and a report
 * is its whole observed state. A poll names the version of the orders that the agent has, and gets
 * the orders that have changed since. So any message can be lost or repeated without harm. */
#ifndef BERTH_WIRE_PROTOCOL_H
#define BERTH_WIRE_PROTOCOL_H

#include "berth/base/credentials.h"
#include "berth/model/cause.h"
#include "berth/model/offer.h"
#include "berth/wire/data.h"

/* A server speaks only this version of the protocol, with agents and with `berth`. Raise the number
 * with any change to the messages here. A client names its version in User-Agent, and a refusal
 * names the server's. */
#define PROTOCOL_VERSION 10
#define USER_AGENT_PROGRAM "berth/"
#define USER_AGENT_PROTOCOL " protocol/"
#define ATTEMPT_ID_LENGTH 16 /* in hexadecimal digits */

/* The copy of an agent that sends a message. Only one copy at a time has the agent's lease. */
struct agent_instance {
    int64_t protocol;
    const char *instance; /* identifies the copy: a digest of its host and its folder */
    const char *host;
};

/* An order's `want` is the instruction in it: what the server wants the agent to do with the
 * attempt. */
enum want {
    WANT_RUN,      /* submit the attempt, and let it run */
    WANT_WITHDRAW, /* take the attempt out of the queue, unless its script has started */
    WANT_STOP,     /* cancel the attempt, even if its script is running */
};

/* A seat: one job whose permit the attempt has. */
struct seat_order {
    int64_t job_id;
    int64_t task; /* the job's task index in its group, or NONE */
    bool stop;    /* this job is cancelled, though other seats may go on */
};

/* Enough to put a job back into a database that was restored from before it was submitted. */
struct job_summary {
    const char *user, *name, *project;
    bool private;
    int64_t submitted_ms;
};

/* The wanted state of one attempt. */
struct order {
    const char *attempt_id;
    int64_t job_id;
    enum want want;
    bool permit;    /* this attempt may run the job */
    bool submitted; /* the agent has reported it as queued or later */
    /* The attempt was placed without a permit, so the time that it waits at the gate is charged. */
    bool rival;
    const struct offer *offer;
    const struct shape *shape;
    struct job_summary job_summary;
    int64_t placed_ms;

    /* The agent is to send the log as it grows until this time, by the server's clock. */
    int64_t followed_until_ms;
    /* If not 0, a reader waits for the agent to send the rest of the log, and to say that it has.
     * Each such request has a number of its own. */
    int64_t log_request;

    int64_t group;             /* that the job is a task of, or 0 */
    int64_t task;              /* or NONE */
    int64_t tries;             /* how many tries the job has had before */
    const char *pinned_folder; /* the folder to run in, whatever the spec says; or NULL */
    bool in_place;             /* pinned_folder is a user's own folder, not an earlier run's copy */
    bool resumed;              /* the job resumes from an earlier run */
    bool has_inputs;           /* the job takes files from earlier jobs or runs */
    bool is_large;     /* the job's files take long to transfer, and must not delay other jobs */
    struct texts data; /* the versions of data sets that the job needs */

    /* If above 0, the attempt serves a group's pool of tasks, and has this many seats. It runs
     * whichever tasks come with its permit, and its job_id only names its folder. */
    int64_t pack;
    struct {
        LIST_OF(struct seat_order);
    } seats;
};

enum fetch_kind {
    FETCH_RESULTS,     /* at a job's end: send what the patterns match, and small new files */
    FETCH_NAMED,       /* send only what the patterns match */
    FETCH_OUTPUTS,     /* list what the job wrote, with sizes and digests, for a later job */
    FETCH_CLEAN,       /* remove the folder */
    FETCH_CACHE_SIZE,  /* report the size of the agent's cache */
    FETCH_CACHE_CLEAN, /* clean that cache, and report its new size */
};

/* A fetch order is any request from the server about files on the cluster. Despite the name, only
 * some kinds fetch or list a job's files. FETCH_CLEAN deletes a job's folder, and the last two
 * kinds measure or clean the agent's cache. A job's folder is identified by its attempt and
 * seat. */
struct fetch_order {
    int64_t id;
    enum fetch_kind kind;
    const char *attempt_id;
    int64_t job_id, seat;
    struct texts patterns;
    const char *start; /* the folder that the job started in, or NULL */

    const char *folder; /* where the job ran; used only to report what became of that folder */
    bool job_has_ended, attempt_has_ended;
};

/* The agent's answer to a fetch order. */
struct fetch_result {
    const char *tree; /* the digest of the fetched files' tree; NULL for no files */
    /* The subfolder that the job started in. The paths in the tree are relative to the top of the
     * job's folder, not to this subfolder. */
    const char *start;
    int64_t files, bytes;
    struct texts left_out; /* the files that were not sent; summed up by folder if they are many */
    struct texts missing;  /* the patterns that matched no file, or a file that was not sent */
    const char *problem;   /* or NULL */
    struct credential_files credentials; /* counted in `files` and `bytes`, but not in the tree */
    bool purged;                         /* files that the agent staged there are gone */
    bool in_place; /* the folder is a user's own, which other jobs may write in too */

    /* The size of all that the job wrote, and of the unchanged files that it took from earlier
     * jobs. Either may be NONE. */
    int64_t written_bytes, inherited_bytes;

    /* For FETCH_OUTPUTS: the job's secret_mask, which the later job adds to its own. */
    const char *mask;

    /* The same files as a tar archive, for programs other than Berth's. */
    const char *digest;
    int64_t archive_size;
};

/* The body of the long poll, in which an agent asks for its orders. */
struct poll {
    struct agent_instance sender;
    int64_t version;   /* the answer waits until the orders have another version than this */
    int64_t epoch;     /* the last epoch in which the agent has replayed its journal */
    const char *stamp; /* from the last answer that the agent got; or NULL */
    int64_t since;     /* asks only for the orders that changed after this version; 0 for all */
    const char *after; /* the `next` of the last answer, to get its next page; or NULL */
};

struct peer_agent {
    int64_t id;
    const char *cluster, *owner;
    bool shared;
};

struct peer_agents {
    LIST_OF(struct peer_agent);
};

/* What an agent's journal needs to know; see recovery.h. The times are by the server's clock. */
struct epoch_info {
    int64_t lab;   /* when the lab was founded, which tells it from any other lab */
    int64_t epoch; /* when the lab was last restored from a backup, or 0 */
    int64_t since; /* when that backup was made; or an earlier one, whose restore still waits */
    int64_t now, agent_id;
    struct peer_agents peers; /* the agents that serve some of the same members */
};

#define ORDERS_PER_PAGE 50

/* The answer to a poll. Among the agent's threads this struct has all of the agent's orders. */
struct orders {
    int64_t version;
    int64_t lease_s; /* how long the lease lasts, from when the poll was sent */

    /* The agent sends this back with its next poll, so that the server can tell if its database has
     * gone back in time. */
    const char *stamp;
    struct epoch_info epoch_info; /* if the poll named another epoch, there are no orders */
    struct {
        LIST_OF(struct order);
    } orders;
    const char *next; /* NULL on the last page, which alone has the members below */

    struct texts dropped; /* the attempts that have ended since the poll's `since` */
    int64_t count;        /* how many orders the agent now has in all */
    struct {
        LIST_OF(struct fetch_order);
    } fetches, supplies; /* `supplies` are earlier FETCH_OUTPUTS, whose pieces are now wanted */
    struct texts unwanted_builds; /* the ids of the environments that `berth env rm` has named */
    struct data_orders data;
};

struct survey_message {
    struct agent_instance sender;
    struct survey survey;
};

/* An attempt's stage is how far it has come, from being assigned to an agent until its end. It has
 * nothing to do with staging a job's files. */
enum stage {
    STAGE_ASSIGNED, /* not yet known to be in the scheduler's hands */
    STAGE_QUEUED,
    STAGE_RUNNING,
    STAGE_ENDED,
};

enum outcome {
    OUTCOME_NONE,
    OUTCOME_SUCCEEDED,
    OUTCOME_FAILED,
    OUTCOME_TIMEOUT,
    OUTCOME_CANCELLED,
    OUTCOME_LOST,

    /* With the outcomes below, the gate is closed and the script never ran, so the job can go
     * elsewhere. */
    OUTCOME_DECLINED,  /* this offer cannot take the job */
    OUTCOME_RETURNED,  /* a temporary fault; the offer may be tried again */
    OUTCOME_WITHDRAWN, /* as the server wanted */
};

/* One execution of the script. The times are by the cluster's clock in a report, and by the
 * server's once stored. */
struct run {
    int64_t number; /* N of the link gate.N that admitted the run */
    const char *node;
    int64_t started_ms, ended_ms; /* ended_ms is 0 while it runs */
};

struct runs {
    LIST_OF(struct run);
};

/* Which other tasks of its group a script has cancelled, with scancel or qdel of the array. */
enum siblings {
    SIBLINGS_NONE,
    SIBLINGS_WAITING,
    SIBLINGS_ALL,
};

/* What the wrapper says of a run that has ended. */
struct run_summary {
    int64_t peak_mem_mib; /* on the first node; 0 if the run was too short to measure */
    int64_t cpu_percent;  /* how busy the job's CPUs on that node were */
    enum siblings cancels;
};

/* The report on one seat: one of several jobs that an attempt runs side by side. */
struct seat_report {
    const char *folder;
    enum outcome outcome; /* OUTCOME_NONE, unless the seat's job has ended by itself */
    const char *reason;
    int64_t exit_code, ended_ms;
    const char *cause, *detail; /* see struct report */
    struct run_summary summary;
};

/* A job that the script itself sent to the scheduler, from its folder. */
struct child {
    int64_t seat;
    const char *scheduler_id, *name;
    const char *state; /* a job's state, by its name */
    int64_t exit_code; /* or NONE */
};

struct children {
    LIST_OF(struct child);
};

/* The observed state of one attempt. */
struct report {
    const char *attempt_id;
    enum stage stage;
    enum outcome outcome; /* once ended */
    const char *scheduler_id, *folder, *reason;
    int64_t exit_code; /* or NONE */
    struct runs runs;
    int64_t time_s; /* the time limit that the scheduler shows, or 0 if it has not said */

    bool arrived;       /* the wrapper has started on a node, and reached the gate */
    int64_t gate_ms;    /* how long the wrapper waited at the gate; 0 until it has passed or left */
    const char *cause;  /* of a failure, as a code; or NULL */
    const char *detail; /* the line of the log that shows the cause; or NULL */
    struct {
        LIST_OF(struct seat_report);
    } seats;                    /* by number; none for a single job */
    struct children children;   /* at most LIMIT_PAGE */
    struct run_summary summary; /* of a single job */

    /* For a job that could get the nodes of several offers: the offer whose nodes it got. */
    const char *offer, *gpu;
    int64_t gpu_mem_gb;
};

/* How long a wrapper waits for its permit. For up to a minute, NFS can report that a new file does
 * not exist. */
#define GATE_WAIT_S 150

struct reports {
    int64_t now_ms; /* by the cluster's clock */
    struct {
        LIST_OF(struct report);
    } reports;
    int64_t epoch; /* of the orders that these reports answer */
};

/* The answer to an upload of part of a log or snapshot: where the next part must start. */
struct stored_size {
    int64_t size;
};

extern const char *const siblings_names[];
extern const char *const want_names[], *const fetch_kind_names[], *const stage_names[],
                                                                      *const outcome_names[];
extern const struct schema order_schema, fetch_order_schema, fetch_result_schema, poll_schema,
    orders_schema, survey_message_schema, run_schema, report_schema, reports_schema,
    stored_size_schema;
extern const struct schema peer_agent_schema, child_schema, epoch_info_schema;

bool outcome_never_ran(enum outcome outcome);

/* Fails with ERROR_REFUSED if the client's and the server's protocol versions differ. The error
 * says what to upgrade, and how. PROGRAM is the client's name. */
int protocol_check(const char *program, int64_t of_client, int64_t of_server, struct error *err);

int report_check(const struct report *report, struct error *err);

#endif
