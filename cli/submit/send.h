/* Sends a drafted job to the server. */
#ifndef CLI_SUBMIT_SEND_H
#define CLI_SUBMIT_SEND_H

#include "berth/model/tasks.h"
#include "berth/wire/views.h"
#include "client/session.h"
#include "submit/draft.h"

struct receipt {
    struct indices ids;
    const char *group; /* "g3", or NULL */
    const char *id;    /* the group's id, or else the job's */
    json_t *json;      /* the server's answer */
};

/* Submits the draft. Its folder is uploaded only if the server lacks those files. */
int send_job(struct session *session, struct draft *draft, struct receipt *receipt,
             struct error *err);

/* Replaces the spec of the job or group ID with the draft's. */
int send_update(struct session *session, struct reference id, struct draft *draft,
                struct receipt *receipt, struct error *err);

/* Prints the server's notes: what it has chosen for the job, and which header lines do not apply on
 * which cluster. */
void receipt_print_notes(struct arena *arena, const struct receipt *receipt);

/* Waits until all jobs of the receipt have ended, and puts them in JOBS. Returns the highest of
 * their exit statuses. */
int receipt_await(struct session *session, const struct receipt *receipt, struct job_views *jobs,
                  struct error *err);

/* For `submit` and `rerun`: sends the draft and prints the new ids, or with --dry-run prints what
 * would happen. */
int submit_draft(const struct invocation *call, struct session *session, struct draft *draft,
                 struct error *err);

#endif
