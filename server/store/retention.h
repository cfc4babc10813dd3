/* What the server deletes. By default that is only what can be made again: a blob that is not
 * lasting, as it is only on its way to someone or no job came for it; and old receipts. A job's
 * snapshot, log and results are lasting, and go only when they are purged, or as --keep-files and
 * --keep-logs say. */
#ifndef SERVER_STORE_RETENTION_H
#define SERVER_STORE_RETENTION_H

#include "berth/model/spec.h"
#include "db/pool.h"

/* These two delete a few things that are due. Nothing that an unfinished job has is due. FILES_S
 * and LOGS_S are 0 for never. The first takes logs and tar archives, and gives their keys. The
 * second takes all else, and returns how many things went. */
int store_blobs_expire(struct tx *tx, int64_t files_s, int64_t logs_s, struct texts *keys,
                       struct error *err);
int store_expire(struct tx *tx, int64_t files_s, struct error *err);

/* For a job that has ended: the age of its snapshot and logs counts from now. */
int store_job_files_touch(struct tx *tx, int64_t job_id, struct error *err);

struct chosen_jobs {
    const char *ids; /* an array in SQL's form: "{3,7}" */
    int64_t group;   /* all of its tasks too, unless this is 0 */
};

/* In SQL, the ids of the chosen jobs, which are given as $1 and $2. */
#define CHOSEN "(SELECT id FROM jobs WHERE id = ANY ($1) OR group_id = $2)"

struct stored_files {
    struct texts blobs, trees; /* keys, and ids */
};

/* Lists what the jobs have stored, and locks those rows, so that later statements see any job that
 * is being submitted with the same files. */
int store_files_lock(struct tx *tx, struct chosen_jobs jobs, bool with_logs,
                     struct stored_files *files, struct error *err);

/* Deletes those of the FILES that no job has any more. */
int store_files_delete_unused(struct tx *tx, const struct stored_files *files, struct error *err);

#endif
