/* What the server deletes, and when. A job's snapshot, log and results are *lasting*: they go only
 * when they are purged, or as --keep-files and --keep-logs say. Other blobs and trees are only on
 * their way to someone, or were uploaded for a job that never came, and go after a day. Old
 * receipts of idempotent requests are deleted too. */
#ifndef SERVER_STORE_RETENTION_H
#define SERVER_STORE_RETENTION_H

#include "berth/model/spec.h"
#include "db/pool.h"

/* Each of these two deletes one batch of what has expired, but nothing that an unfinished job uses.
 * FILES_S and LOGS_S are how long files and logs are kept, or 0 for ever. store_blobs_expire()
 * deletes lasting logs and tar archives, and gives their keys. store_expire() deletes everything
 * else, and returns how many rows it handled. */
int store_blobs_expire(struct tx *tx, int64_t files_s, int64_t logs_s, struct texts *keys,
                       struct error *err);
int store_expire(struct tx *tx, int64_t files_s, struct error *err);

/* For a job that has ended: the age of its snapshot and logs counts from now. */
int store_job_files_touch(struct tx *tx, int64_t job_id, struct error *err);

struct chosen_jobs {
    const char *ids; /* an array in SQL's form: "{3,7}" */
    int64_t group;   /* all of this group's tasks too, unless it is 0 */
};

/* In SQL, the ids of the chosen jobs, which are given as $1 and $2. */
#define CHOSEN "(SELECT id FROM jobs WHERE id = ANY ($1) OR group_id = $2)"

struct stored_files {
    struct texts blobs, trees; /* blobs' keys, and trees' ids */
};

/* Lists what the jobs have stored, and locks those rows, so that later statements see any job that
 * is being submitted with the same files. */
int store_files_lock(struct tx *tx, struct chosen_jobs jobs, bool with_logs,
                     struct stored_files *files, struct error *err);

/* Deletes those of the FILES that no job or data set has any more. */
int store_files_delete_unused(struct tx *tx, const struct stored_files *files, struct error *err);

#endif
