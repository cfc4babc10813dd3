/* What becomes of a job set that cannot be placed because of a restore, `berth hold` or --begin. */
#ifndef SERVER_CORE_STATE_BLOCKED_H
#define SERVER_CORE_STATE_BLOCKED_H

#include "core/state/machine.h"

/* Why an agent cannot say what it ran since the backup, as `berth recovery` shows it. */
#define PROBLEM_SHORT_JOURNAL "its journal does not go back to the backup"
#define PROBLEM_JOINED_LATER "it joined after the backup, and must join again in the same folder"

/* Returns false unless a restore, `berth hold` or --begin blocks the set. Otherwise it fills EVENT.
 * The event gives the jobs without a permit their reason for waiting; or it ends them as lost, if
 * nobody can say any more whether they ran. */
bool blocked_event(struct arena *arena, const struct job_set *set, struct event *event);

#endif
