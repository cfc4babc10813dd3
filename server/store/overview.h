/* The lab's jobs in sum. The work of these queries grows with the unfinished jobs, and not with the
 * history. */
#ifndef SERVER_STORE_OVERVIEW_H
#define SERVER_STORE_OVERVIEW_H

#include "core/model/lab.h"
#include "db/pool.h"

/* Each task of a group is a job. */
int store_count_jobs(struct tx *tx, struct texts states, int64_t *jobs, struct error *err);

/* In the order that clusters_add_ours() needs. The GPUs of a pack count once. */
int store_used_gpus(struct tx *tx, struct used_gpus_list *used, struct error *err);

/* Both give at most MOST ids, and a group as its first task. */

/* The unfinished jobs: first those that run, and then the latest submission first. */
int store_active_ids(struct tx *tx, int64_t most, struct texts *ids, struct error *err);

/* The jobs that ended last, the latest first. A group ends with the last of its tasks. */
int store_last_ended_ids(struct tx *tx, int64_t most, struct texts *ids, struct error *err);

#endif
