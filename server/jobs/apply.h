/* The one applier: every change to a job, an attempt or a hold goes through here. */
#ifndef SERVER_JOBS_APPLY_H
#define SERVER_JOBS_APPLY_H

#include "store/job_sets.h"

/* Steps the state machine, writes what changed with its ledger entries, and tells those who wait.
 * PARTY must have been loaded in this transaction; it is updated. */
int apply_event(struct tx *tx, struct job_set *set, struct event event, struct error *err);

/* Applies a cancel, or an abandonment, to a job or to all of a group's tasks. */
int apply_cancel(struct tx *tx, struct reference what, struct event event, struct error *err);

/* Takes all of a job's or group's attempts that have not started out of their queues. */
int apply_withdrawal(struct tx *tx, struct reference what, const char *reason, struct error *err);

#endif
