/* What agent and server say to each other.
 *
 * The exchange is level-triggered: orders are the whole wanted state, and a report is the whole
 * observed state of an attempt. So any message can be lost or repeated without harm. */
#ifndef BERTH_WIRE_PROTOCOL_H
#define BERTH_WIRE_PROTOCOL_H

#include "berth/base/credentials.h"
#include "berth/model/cause.h"
#include "berth/model/offer.h"

/* A server speaks this one protocol, with agents and with `berth`. Raise it with any change to the
 * messages here. A client names its version in User-Agent, and a refusal names the server's. */
#define PROTOCOL_VERSION 7
#define USER_AGENT_PROGRAM "berth/"
#define USER_AGENT_PROTOCOL " protocol/"
#define ATTEMPT_ID_LENGTH 16 /* in hexadecimal digits */

/* The copy of an agent that sends a message. Only one copy at a time has the agent's lease. */
struct agent_instance {
    int64_t protocol;
    const char *instance; /* the agent's folder on one host */
    const char *host;
};

/* What the server wants of an attempt. */
enum want {
    WANT_RUN,
    WANT_WITHDRAW, /* leave the queue, unless the script has started */
    WANT_STOP,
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
    bool rival;     /* placed without a permit, so its wait at the gate is charged */
    struct offer offer;
    struct shape shape;
    struct job_summary job_summary;

    int64_t group;             /* that the job is a task of, or 0 */
    int64_t task;              /* or NONE */
    int64_t tries;             /* how many tries the job has had before */
    const char *pinned_folder; /* the folder to run in, whatever the spec says; or NULL */
    bool in_place;   /* `home` is a user's own folder, not the copy that an earlier run used */
    bool resumed;    /* the job resumes from an earlier run */
    bool has_inputs; /* the job takes files from earlier jobs or runs */
    bool is_large;   /* the job's files take long to transfer, and must not delay other jobs */

    /* Above 0, this is a pooled attempt with this many seats. It runs whichever of the group's
     * tasks come with the permit, and its job_id only names its folder. */
    int64_t pack;
    struct {
        LIST_OF(struct seat_order);
    } seats;
};

enum fetch_kind {
    FETCH_RESULTS, /* what comes back when a job ends: its patterns, and the small new files */
    FETCH_NAMED,   /* only the patterns */
    FETCH_OUTPUTS, /* only the digest and size of all that the job wrote, for a later job */
    FETCH_CLEAN,   /* remove the folder */
    FETCH_CACHE_SIZE,
    FETCH_CACHE_CLEAN,
};

/* A request about the folder of one seat of an attempt. */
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
    const char *tree;  /* the digest of the fetched files' tree; NULL for no files */
    const char *start; /* the subfolder that the job started in; paths are from the top */
    int64_t files, bytes;
    struct texts left_out; /* all that stays on the cluster, by folder where there is much */
    struct texts missing;  /* the patterns that have not brought all that they name */
    const char *problem;   /* or NULL */
    struct credential_files credentials; /* counted in `files` and `bytes`, but not in the tree */
    bool purged;                         /* files that the agent staged there are gone */
    bool in_place; /* the folder is a user's own, which other jobs may write in too */

    /* All that the job wrote, and took from others; or NONE. */
    int64_t written_bytes, inherited_bytes;

    /* For FETCH_OUTPUTS: the job's secret_mask, which the later job adds to its own. */
    const char *mask;

    /* The same files as a tar archive, for programs other than Berth's. */
    const char *digest;
    int64_t archive_size;
};

/* An agent's request for its orders. */
struct poll {
    struct agent_instance sender;
    int64_t version;   /* of the orders last seen */
    int64_t epoch;     /* the last epoch in which the agent has replayed its journal */
    const char *stamp; /* from the last answer that the agent got; or NULL */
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
    int64_t since; /* when that backup was made */
    int64_t now, agent_id;
    struct peer_agents peers; /* the agents that serve some of the same members */
};

struct orders {
    int64_t version;
    int64_t lease_s; /* how long the lease lasts, from when the poll was sent */

    /* The agent sends this back with its next poll, so that the server can tell if its database has
     * gone back in time. */
    const char *stamp;
    struct epoch_info epoch_info; /* if this epoch is not the poll's, there are no orders */
    struct {
        LIST_OF(struct order);
    } orders;
    struct {
        LIST_OF(struct fetch_order);
    } fetches, supplies; /* supplies are earlier fetches of outputs whose pieces are now wanted */
};

struct survey_message {
    struct agent_instance sender;
    struct survey survey;
};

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

    /* The gate is closed and the script never ran, so the job can go elsewhere. */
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

/* How long a wrapper waits for its permit. NFS can deny that a file exists for a minute. */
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

/* ERROR_REFUSED, with what to upgrade and how, unless the two protocols are the same. PROGRAM is
 * the client's name. */
int protocol_check(const char *program, int64_t of_client, int64_t of_server, struct error *err);

int report_check(const struct report *report, struct error *err);

#endif
