/* The statements that put jobs and attempts back after a restore. Only jobs/apply.c calls these. */
#ifndef SERVER_STORE_RECOVERY_WRITES_H
#define SERVER_STORE_RECOVERY_WRITES_H

#include "store/recovery.h"

/* Gives the waiting jobs new request classes, so that no new job waits behind a job that the
 * restore has blocked. */
int store_request_classes_renew(struct tx *tx, struct error *err);

/* Adds those of the order's jobs that were submitted after the backup. */
int store_jobs_recover(struct tx *tx, const struct caller *agent, const struct order *order,
                       struct error *err);

/* Unblocks the order's jobs. The old server sent them to CLUSTER, so the jobs that they come after
 * must have ended as required. */
int store_jobs_unblock(struct tx *tx, const struct order *order, const char *cluster,
                       struct error *err);

/* Marks the attempt as queued, so that its agent looks for it and never submits it again. */
int store_attempt_submitted(struct tx *tx, const char *attempt_id, struct error *err);

#endif
