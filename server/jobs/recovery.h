/* Brings a restored database up to what the clusters have done; see berth/wire/recovery.h.
 *
 * A testimony only puts attempts back, as if they were still under way. Their outcomes, logs, files
 * and charges then come as they always do. */
#ifndef SERVER_JOBS_RECOVERY_H
#define SERVER_JOBS_RECOVERY_H

#include "berth/wire/recovery.h"
#include "core/model/job.h"
#include "store/access.h"

/* Starts an epoch, in a database that has just been restored. */
int recovery_begin(struct tx *tx, int64_t backup_ms, struct error *err);

/* In place of placement, for a party that has a hold or a loss. */
int recovery_hold(struct tx *tx, struct job_set *set, struct error *err);

int recovery_replay(struct tx *tx, const struct caller *agent, const struct journal_replay *replay,
                    struct error *err);

#endif
