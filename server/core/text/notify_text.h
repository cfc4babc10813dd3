/* Which job events and alerts lead to a notification, and the text of each. notify/ sends them. */
#ifndef SERVER_CORE_TEXT_NOTIFY_TEXT_H
#define SERVER_CORE_TEXT_NOTIFY_TEXT_H

#include "core/credits/allocation.h"
#include "core/text/message.h"

enum job_event_kind {
    JOB_EVENT_START,
    JOB_EVENT_IDLE,
    JOB_EVENT_END
};

/* How many tasks of a group are in one state. A single job has one such count, of 1. */
struct state_count {
    enum job_state state;
    int64_t count;
};

/* Something that has happened to a job, or to a group. */
struct job_event {
    int64_t job_id, user_id, group_id;
    enum job_event_kind kind;
    struct texts wanted; /* the events that the spec asks to be notified of */
    bool private;
    int64_t idle_since;
    const char *server; /* the server's address, for a link to the dashboard */

    /* For a group: the task that the event happened to. At the group's end: the first task that
     * ended badly, else the first cancelled, else the first. `name` and `gpu_hours` are always the
     * whole group's. */
    struct job_view job;
    const char *task;
    struct {
        LIST_OF(struct state_count);
    } counts;
};

bool job_event_is_wanted(const struct job_event *event);

/* The message for a private job has no name, and nothing that came from the job's script or log. */
struct message notify_text_job_event(struct arena *arena, const struct job_event *event,
                                     int64_t now);

/* A problem that lasts, such as low credit. It is sent once for each episode. */
struct alert {
    const char *key;     /* "agent/3/silent" */
    const char *episode; /* changes when the problem has ended and comes back */
    struct message message;
};

struct silent_agent {
    int64_t id, owner_id;
    const char *cluster, *owner, *host;
    bool shared;
    int64_t seen_at, attempts;
};

struct silent_agents {
    LIST_OF(struct silent_agent);
};

struct alert notify_text_silent_agent(struct arena *arena, const struct silent_agent *agent,
                                      int64_t now);

/* Returns false if all is well with the allocation. */
bool notify_text_credits(struct arena *arena, const struct allocation *allocation, int64_t now,
                         struct alert *alert);

struct message notify_text_test(struct arena *arena, const char *user);

#endif
