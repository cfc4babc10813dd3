/* Naming jobs on a command line, and following a job from the terminal: its state and its log. */
#ifndef CLI_CLIENT_FOLLOW_H
#define CLI_CLIENT_FOLLOW_H

#include <stdio.h>

#include "berth/cmdline/command.h"
#include "berth/wire/views.h"
#include "client/session.h"

/* Parses a job's id into an int64_t, for command_arg(). */
parse_fn parse_job_id;

/* Reads all of the command's arguments as ids of jobs and groups. */
int read_references(struct invocation *call, struct references *ids, struct error *err);

/* "/v1/jobs/12" or "/v1/groups/3", and then REST. */
const char *reference_path(struct arena *arena, struct reference id, const char *rest);

/* The query "?wait=N" for one long poll, which ends no later than the session's deadline. Returns
 * NULL once the deadline has passed. */
const char *wait_query(const struct session *session);

/* Gets a job's view. QUERY is "" or starts with '?'. JSON, unless it is NULL, gets the raw
 * answer. */
int job_fetch(struct session *session, int64_t id, const char *query, struct job_view *job,
              json_t **json, struct error *err);

/* Waits until the job has ended, or the session's deadline has passed. */
int job_await_end(struct session *session, int64_t id, struct job_view *job, json_t **json,
                  struct error *err);

/* Finds the OFFSET at which the last LINES lines of the log start. A line that progress bars redraw
 * counts once. */
int job_log_tail(struct session *session, int64_t id, int64_t lines, int64_t *offset,
                 struct error *err);

/* Copies the log to OUT, starting at the offset *SIZE, which it advances. With FOLLOW it keeps
 * copying until the job ends. */
int job_print_log(struct session *session, int64_t id, bool follow, FILE *out, int64_t *size,
                  struct error *err);

/* Returns once the server has what a running job has printed so far, or after a few seconds. */
int job_log_update(struct session *session, int64_t id, struct error *err);

/* Says on standard error if the log, which has at least SIZE bytes, is cut. CUT, unless it is NULL,
 * gets the server's sentence about that, or NULL. */
int job_log_note_cut(struct session *session, int64_t id, int64_t size, const char **cut,
                     struct error *err);

/* Says where the job waits, prints its log from OFFSET as the log grows, and says how the job
 * ended. */
int job_follow(struct session *session, int64_t id, int64_t offset, struct job_view *job,
               struct error *err);

/* "job 12 failed on yen: exit status 3" */
const char *job_sentence(struct arena *arena, const struct job_view *job);

#endif
