/* Fetching, awaiting and showing a group of tasks. */
#ifndef CLI_CLIENT_GROUP_H
#define CLI_CLIENT_GROUP_H

#include "berth/wire/views.h"
#include "client/session.h"

/* Gets a group's view. QUERY is "" or starts with '?'. JSON, unless it is NULL, gets the raw
 * answer. */
int group_fetch(struct session *session, int64_t id, const char *query, struct group_view *group,
                json_t **json, struct error *err);

/* Waits until all of the group's tasks have ended, or the session's deadline has passed. */
int group_await_end(struct session *session, int64_t id, struct group_view *group, json_t **json,
                    struct error *err);

/* Gets the group's tasks in order. STATES, such as "failed,lost", selects some; NULL selects all.
 * JSON, unless it is NULL, gets the same tasks as an array. */
int group_tasks(struct session *session, int64_t id, const char *states, struct job_views *tasks,
                json_t **json, struct error *err);

/* "g3 has ended: 2 failed, 62 succeeded" */
const char *group_sentence(struct arena *arena, const struct group_view *group);

/* Prints the group and its tasks, for `berth show`. */
int group_show(struct session *session, int64_t id, bool json, struct error *err);

/* Gets the job that ID names, or all tasks of the group that it names. */
int jobs_fetch(struct session *session, struct reference id, struct job_views *jobs,
               struct error *err);

#endif
