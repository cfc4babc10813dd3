/* Following a job from the terminal. */
#ifndef CLI_CLIENT_FOLLOW_H
#define CLI_CLIENT_FOLLOW_H

#include <stdio.h>

#include "berth/cmdline/command.h"
#include "berth/wire/views.h"
#include "client/session.h"

/* For command_arg(), into an int64_t. */
parse_fn parse_job_id;

/* All of the arguments, as the ids of jobs and groups. */
int read_references(struct invocation *call, struct references *ids, struct error *err);

/* "/v1/jobs/12" or "/v1/groups/3", and then REST. */
const char *reference_path(struct arena *arena, struct reference id, const char *rest);

/* "?wait=N", for one long poll within the session's deadline. NULL once that has passed. */
const char *wait_query(const struct session *session);

/* QUERY is "" or starts with '?'. JSON may be NULL. */
int job_fetch(struct session *session, int64_t id, const char *query, struct job_view *job,
              json_t **json, struct error *err);

/* Until the job has ended, or the session's deadline has passed. */
int job_await_end(struct session *session, int64_t id, struct job_view *job, json_t **json,
                  struct error *err);

/* Where the last LINES of the log start. */
int job_log_tail(struct session *session, int64_t id, int64_t lines, int64_t *offset,
                 struct error *err);

/* Copies the log from the offset SIZE to OUT; with FOLLOW, until the job ends. Moves SIZE on. */
int job_print_log(struct session *session, int64_t id, bool follow, FILE *out, int64_t *size,
                  struct error *err);

/* Says where it waits, prints its log from OFFSET as it grows, and says how it ended. */
int job_follow(struct session *session, int64_t id, int64_t offset, struct job_view *job,
               struct error *err);

/* "job 12 failed on yen: exit status 3" */
const char *job_sentence(struct arena *arena, const struct job_view *job);

#endif
