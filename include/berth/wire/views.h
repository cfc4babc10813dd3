/* What members send to the server and what it shows them. docs/openapi.yaml describes each. */
#ifndef BERTH_WIRE_VIEWS_H
#define BERTH_WIRE_VIEWS_H

#include "berth/model/credits.h"
#include "berth/model/job_state.h"
#include "berth/model/spec.h"
#include "berth/wire/folders.h"
#include "berth/wire/protocol.h"

/* "berth" or "direct", into a const char *. */
parse_fn parse_origin;

struct group_view {
    const char *id, *name, *user;
    enum job_state state;
    const char *reason;
    struct task_counts tasks;
    struct texts clusters; /* where its tasks are, or ran */
    int64_t submitted_at, started_at, ended_at;
    int64_t gpu_hours; /* an amount */

    /* How long the group's pooled attempts held nodes while they waited at the gate for tasks, in
     * millionths of a second. */
    int64_t gate_s;
    bool private;
    bool cancelled;   /* someone has cancelled all the tasks that had not ended */
    bool held, stale; /* true if any of its tasks is */
    int64_t purged_at;
};

struct job_view {
    int64_t id;
    const char *group, *name, *user, *project;
    struct texts tags;
    enum job_state state;
    const char *cluster, *scheduler_id;
    int64_t gpus;
    const char *gpu_model;
    int64_t exit_code; /* or NONE */
    const char *reason;
    const char *detail, *advice; /* set if `reason` is a code from cause.h */
    int64_t submitted_at, started_at, ended_at;
    int64_t gpu_hours, cost; /* amounts; the cost is NONE if unmetered */
    const char *cost_unit, *origin;
    bool stale; /* the job's agent is silent, so this is the last known state */
    struct resources resources;
    const char *task;         /* the task's array index, or its values of a sweep */
    int64_t task_index;       /* among its group's tasks, from 0; or NONE */
    struct task_counts tasks; /* set if this row stands for a whole group; else zeros */
    bool private;
    const char *command; /* only the start of the command */
    bool cancelled;      /* someone has asked to cancel the job; it may still be stopping */
    int64_t purged_at;   /* when its script, log and files were erased from the server */
    /* The server keeps the files and the log at least until these times. 0 means that no such time
     * is set. */
    int64_t files_kept_until, log_kept_until;
    bool held;
    struct texts files_of; /* as policy.files_of; includes a singleton's earlier jobs */
    int64_t time_limit_s;  /* or NONE */
    /* Both are of the job's last run, or NONE. cpu_efficiency is a percentage. */
    int64_t peak_mem_mib, cpu_efficiency;
    struct texts data; /* as needs.data, which has the versions */

    /* For a job that ended without success: its owner's rerun of it that succeeded, or else the
     * latest; and that job's state. They are NONE and NULL if there is none. */
    int64_t redone_by;
    const char *redone_state;
    bool needs_rerun; /* it ended without success, and so did that rerun, if there is one */
};

/* Whether the job was sent to its scheduler without Berth. */
bool job_is_direct(const struct job_view *job);

struct job_views {
    LIST_OF(struct job_view);
};

struct run_view {
    int64_t number;
    const char *node;
    int64_t started_at, ended_at;
};

struct attempt_view {
    const char *cluster, *offer;
    const char *state; /* its stage, or its outcome once it has ended */
    const char *scheduler_id, *reason, *cause, *folder;
    int64_t created_at, ended_at;
    struct {
        LIST_OF(struct run_view);
    } runs;
    struct texts dropped; /* the script's site-only lines that did not apply here */
    bool rival;
    int64_t gate_s, gpu_hours, cost; /* amounts; the cost is NONE if unmetered */
    const char *cost_unit, *account;
    enum folder_state folder_state;
    int64_t folder_gone_at;
    int64_t folder_kept_until; /* the earliest removal, by the profile's `keep`; or 0 */
    struct children children;
};

struct attempt_views {
    LIST_OF(struct attempt_view);
};

struct cancellation {
    bool force;
};

/* The answer to `berth hold`, for a job or a group. */
struct hold_view {
    bool was_held;
    bool is_leaving; /* a scheduler still has the job, and may yet start it */
};

struct fetch_request {
    struct texts patterns; /* if empty, fetch what came back when the job ended */
};

struct fetch_view {
    int64_t id;
    const char *cluster;
    bool done, stale;
    struct fetch_result result;
    enum folder_state folder_state;
};

/* How soon a job could start on an offer. */
enum availability {
    AVAILABILITY_NOW,   /* the job would start at once */
    AVAILABILITY_QUEUE, /* it would wait in the scheduler's queue */
    AVAILABILITY_WAIT,  /* it would wait at the server, for an agent or for credit */
    AVAILABILITY_NEVER,
};

extern const char *const availability_names[];

/* One offer's answer to "where would this job go?" */
struct choice_view {
    const char *cluster, *scheduler, *work_dir;
    struct offer offer; /* has no name if the answer is for the whole cluster */
    enum availability availability;
    const char *reason;
    struct shape shape;
    int64_t price; /* of the full time limit; NONE if unmetered */
    const char *price_unit;
    int64_t poll_s; /* the survey interval of the cluster's agent */
    struct login_node login;
};

struct choice_views {
    LIST_OF(struct choice_view);
};

/* What a job waits for on one cluster. */
struct wait_view {
    const char *cluster, *offer;
    enum availability availability;
    bool queued; /* the job has an attempt in that cluster's queue */
    const char *reason, *scheduler_reason, *scheduler_id;
};

struct why_view {
    const char *summary;
    struct {
        LIST_OF(struct wait_view);
    } clusters;
    struct texts advice;
};

/* What a job's owner needs to open a shell on its nodes. */
struct shell_access {
    const char *cluster, *scheduler;
    struct login_node login;
    const char *folder, *work; /* the attempt's folder, and the folder that the job runs in */
    const char *scheduler_id, *node;
};

struct new_user {
    const char *name;
    bool admin;
};

struct user_view {
    const char *name;
    bool admin, disabled, logged_in;
};

struct user_views {
    LIST_OF(struct user_view);
};

struct new_agent {
    const char *cluster;
    bool shared;
};

struct agent_view {
    int64_t id;
    const char *cluster, *owner, *state, *host, *scheduler;
    bool shared;
    struct texts serves;
    int64_t seen_at;
};

struct agent_views {
    LIST_OF(struct agent_view);
};

struct invitation {
    const char *invite;
};

struct redemption {
    const char *code;

    /* Set if an agent redeems the code, and not a member. An invite of the wrong kind is refused,
     * and is not used up. */
    bool agent;
};

struct login_result {
    const char *token, *user;
    const char *cluster; /* for an agent */
    bool admin, shared;
    const char *unconfirmed; /* the code that confirms this login; NULL if it needs none */
};

struct confirmation {
    const char *code;
};

/* Tells the user of an unconfirmed login how to confirm it with CODE. */
const char *confirmation_advice(struct arena *arena, const char *code);

/* The few members of a struct job_view that a comparison has. */
extern const struct schema compared_job_schema;

extern const struct schema group_view_schema, hold_view_schema, why_view_schema,
    shell_access_schema;
extern const struct schema job_view_schema, attempt_view_schema, cancellation_schema,
    fetch_request_schema, fetch_view_schema, choice_view_schema, new_user_schema, user_view_schema,
    new_agent_schema, agent_view_schema, invitation_schema, redemption_schema, login_result_schema,
    confirmation_schema;

#endif
