/* Which later job redoes a job that ended without success. */
#ifndef SERVER_STORE_RERUNS_H
#define SERVER_STORE_RERUNS_H

#include "store/jobs.h"

/* Notes that the jobs which USER_ID has MADE are a rerun of the job or group OF. Only that member's
 * own jobs count as redone, and a task only by a task with the same values. A job that has a
 * successful rerun already keeps that rerun. */
int store_reruns_add(struct tx *tx, int64_t user_id, struct reference of,
                     const struct created_jobs *made, struct error *err);

/* One page of the ids of the job or the group's tasks, and of the jobs that redo them. The highest
 * id comes first. BEFORE is the last id of the page before, or 0. A page ends early once the last
 * values of its jobs' metrics are LIMIT_CHUNK bytes. */
int store_ids_with_reruns(struct tx *tx, struct reference of, int64_t before, int64_t limit,
                          struct texts *ids, struct error *err);

#endif
