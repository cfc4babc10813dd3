/* Brings a restored database up to date with what the clusters have done; see
 * berth/wire/recovery.h.
 *
 * A journal replay only puts attempts back, as if they were still under way. Their outcomes, logs,
 * files and charges then arrive by the agent's usual reports. */
#ifndef SERVER_JOBS_RECOVERY_H
#define SERVER_JOBS_RECOVERY_H

#include "berth/wire/recovery.h"
#include "store/access.h"

int recovery_replay(struct tx *tx, const struct caller *agent, const struct journal_replay *replay,
                    struct error *err);

#endif
