/* What is worth telling, and in which words. No I/O. */
#ifndef SERVER_CORE_TEXT_NOTIFY_TEXT_H
#define SERVER_CORE_TEXT_NOTIFY_TEXT_H

#include "core/credits/allocation.h"
#include "core/text/message.h"

enum job_event_kind {
    JOB_EVENT_START,
    JOB_EVENT_IDLE,
    JOB_EVENT_END
};

/* The tasks of a group that are in one state. A job on its own is the only one. */
struct state_count {
    enum job_state state;
    int64_t count;
};

/* Something that has happened to a job, or to a group. */
struct job_event {
    int64_t job_id, user_id, group_id;
    enum job_event_kind kind;
    struct texts wanted; /* the moments that its spec asks for */
    bool private;
    int64_t idle_since;
    const char *server; /* its address, for a link to the dashboard */

    /* Of a group: the task that it happened to, or at the end the first that did not succeed.
     * It has the group's name, and the GPU-hours of all. */
    struct job_view job;
    const char *task;
    struct {
        LIST_OF(struct state_count);
    } counts;
};

bool job_event_is_wanted(const struct job_event *event);

/* Of a private job it gives no name, and nothing that came from its script or log. */
struct message notify_text_job_event(struct arena *arena, const struct job_event *event,
                                     int64_t now);

/* A state of affairs that lasts. It is told once for each episode. */
struct alert {
    const char *key;     /* "agent/3/silent" */
    const char *episode; /* changes when it has been over, and begins again */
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
