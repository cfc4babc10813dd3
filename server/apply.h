/* The one applier: every change to a job, an attempt or a hold goes through here. */
#ifndef SERVER_APPLY_H
#define SERVER_APPLY_H

#include "core/machine.h"
#include "store/db.h"

/* Steps the state machine, writes what changed with its ledger entries, and tells those who wait.
 * JOB must come from store_job_load() in this transaction; it is updated. */
int job_apply(struct tx *tx, struct job *job, struct event event, struct error *err);

#endif
