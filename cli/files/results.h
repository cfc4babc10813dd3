/* Asks for the files that jobs have written. */
#ifndef CLI_FILES_RESULTS_H
#define CLI_FILES_RESULTS_H

#include "berth/wire/views.h"
#include "client/session.h"

/* Returns once the server has those files of the job ID. */
int fetch_await(struct session *session, int64_t id, const struct fetch_request *request,
                struct fetch_view *fetch, struct error *err);

/* For files that were asked for by name, and have come. Or else the server drops them
 * after a day. */
void fetch_drop(struct session *session, const struct fetch_view *fetch);

void sort_by_end(struct job_views jobs); /* the last to end comes first */

#endif
