/* Following a group from the terminal. */
#ifndef CLI_CLIENT_GROUP_H
#define CLI_CLIENT_GROUP_H

#include "berth/wire/views.h"
#include "client/session.h"

/* QUERY is "" or starts with '?'. JSON may be NULL. */
int group_fetch(struct session *session, int64_t id, const char *query, struct group_view *group,
                json_t **json, struct error *err);

/* Until all of its tasks have ended, or the session's deadline has passed. */
int group_await_end(struct session *session, int64_t id, struct group_view *group, json_t **json,
                    struct error *err);

/* Its tasks in their order; only those in STATES, such as "failed,lost", unless that is NULL.
 * JSON may be NULL. */
int group_tasks(struct session *session, int64_t id, const char *states, struct job_views *tasks,
                json_t **json, struct error *err);

/* "g3 has ended: 2 failed, 62 succeeded" */
const char *group_sentence(struct arena *arena, const struct group_view *group);

/* For `berth show`. */
int group_show(struct session *session, int64_t id, bool json, struct error *err);

/* That job, or the tasks of that group. */
int jobs_fetch(struct session *session, struct reference id, struct job_views *jobs,
               struct error *err);

#endif
