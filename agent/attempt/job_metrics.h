/* Sends a seat's $BERTH_METRICS to the server, which reads it. See berth/wire/job_metrics.h. */
#ifndef AGENT_ATTEMPT_JOB_METRICS_H
#define AGENT_ATTEMPT_JOB_METRICS_H

#include "berth/net/client.h"

/* What the agent remembers of one seat's file. Start with zeros. */
struct metrics_sent {
    int64_t position; /* the server's */
    int64_t stamp;    /* the file's size and time, when all of it had been sent */
    int64_t due_at;   /* by clock_steady(): when to look again while the job runs */
    bool is_whole;    /* the job has ended, and the server has all */
};

/* Sends the next part of the file in FOLDER, if one is due. Returns 1 if there is more. */
int metrics_send_next(struct arena *arena, struct client *client, const char *attempt_id,
                      int64_t seat, const char *folder, bool ended, struct metrics_sent *sent,
                      struct error *err);

#endif
