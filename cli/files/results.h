/* Asks for the files that jobs have written. Such a request is a "fetch": the job's agent sends the
 * files to the server, from which the CLI downloads them. */
#ifndef CLI_FILES_RESULTS_H
#define CLI_FILES_RESULTS_H

#include "berth/wire/views.h"
#include "client/session.h"

/* Asks for files of the job ID, and waits until its agent has sent them to the server. */
int fetch_await(struct session *session, int64_t id, const struct fetch_request *request,
                struct fetch_view *fetch, struct error *err);

/* Tells the server that it can drop files that were asked for by name and have been downloaded.
 * Without this call, the server drops them after a day. */
void fetch_drop(struct session *session, const struct fetch_view *fetch);

void sort_by_end(struct job_views jobs); /* the job that ended last comes first */

#endif
