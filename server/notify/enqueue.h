/* Puts messages into the outbox, for each of their receivers. deliver.h sends them. */
#ifndef SERVER_NOTIFY_ENQUEUE_H
#define SERVER_NOTIFY_ENQUEUE_H

#include "db/pool.h"

/* Enqueues the oldest of the job events that triggers have recorded: a job has started, is idle or
 * has ended. Returns 0 if there is none. */
int enqueue_job_event(struct tx *tx, struct error *err);

/* These enqueue alerts about what is wrong now. A problem that lasts causes only one message. */
int enqueue_silent_agents(struct tx *tx, int64_t silence_s, struct error *err);
int enqueue_credit_alerts(struct tx *tx, struct error *err);

#endif
