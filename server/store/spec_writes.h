/* The statements that change or erase a job's spec and files. Only jobs/apply.c calls these. */
#ifndef SERVER_STORE_SPEC_WRITES_H
#define SERVER_STORE_SPEC_WRITES_H

#include "core/model/job.h"
#include "store/job_status.h"
#include "store/jobs.h"
#include "store/retention.h"

/* For `berth update`: replaces every column that comes from the spec, except the job's files and
 * links. Drops the job's sealed spec, secrets and signature. SERIES is read from the lab's copy of
 * the new spec. */
int store_spec_replace(struct tx *tx, const struct job_status *status, const struct series *series,
                       struct submitted with, struct error *err);

/* Makes private every job that takes this job's files, directly or through a chain. */
int store_followers_hide(struct tx *tx, const struct job_status *status, struct error *err);

/* Makes a job or group that has not started forget which jobs it came after. */
int store_follows_clear(struct tx *tx, int64_t lead_id, int64_t group_id, bool blocked,
                        struct error *err);

/* Gives the set the snapshot of the job FROM. Returns 0 if the server no longer has that
 * snapshot. */
int store_snapshot_inherit(struct tx *tx, const struct job_set *set, int64_t from,
                           struct error *err);

/* For each log among these deleted blobs, records on its job that the log is deleted. */
int store_logs_mark_deleted(struct tx *tx, struct texts keys, struct error *err);

/* Drops the jobs' references to their snapshots and returned files. */
int store_files_forget(struct tx *tx, struct chosen_jobs jobs, struct error *err);

/* Erases the jobs' specs, and all text that may quote a script or a log. */
int store_jobs_erase(struct tx *tx, struct chosen_jobs jobs, struct error *err);

#endif
