/* What the server deletes. By default that is only what can be made again: a blob that is not
 * lasting, as it is only on its way to someone or no job came for it; and old receipts. A job's
 * snapshot, log and results are lasting, and go only when they are purged, or as --keep-files and
 * --keep-logs say. */
#ifndef SERVER_STORE_RETENTION_H
#define SERVER_STORE_RETENTION_H

#include "berth/model/spec.h"
#include "db/pool.h"

/* Deletes a few things that are due, and returns how many. Nothing that an unfinished job has is
 * due. FILES_S and LOGS_S are 0 for never. */
int store_expire(struct tx *tx, int64_t files_s, int64_t logs_s, struct error *err);

/* For a job that has ended: the age of its snapshot and logs counts from now. */
int store_job_files_touch(struct tx *tx, int64_t job_id, struct error *err);

/* Erases the spec, logs and files of a job or group that has ended, but for archives that other
 * jobs have too. */
int store_purge(struct tx *tx, struct reference what, struct error *err);

/* Deletes only the snapshots and returned files of these jobs, which have ended. */
int store_files_delete(struct tx *tx, struct texts job_ids, struct error *err);

#endif
