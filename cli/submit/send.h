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
    const char *id;    /* the group's, or else the job's */
    json_t *json;      /* the server's answer */
};

/* Packs and uploads the folder if need be. */
int send_job(struct session *session, struct draft *draft, struct receipt *receipt,
             struct error *err);

/* Puts the draft in the place of that job's or group's spec. */
int send_update(struct session *session, struct reference id, struct draft *draft,
                struct receipt *receipt, struct error *err);

/* Prints the server's notes: what it has settled, and which lines do not apply where. */
void receipt_tell(struct arena *arena, const struct receipt *receipt);

/* Waits until all of its JOBS have ended. Returns the highest of their exit statuses. */
int receipt_await(struct session *session, const struct receipt *receipt, struct job_views *jobs,
                  struct error *err);

/* For `submit` and `rerun`: prints the ids of what was sent, or with DRY what would happen. */
int submit_draft(const struct invocation *call, struct session *session, struct draft *draft,
                 struct error *err);

#endif
