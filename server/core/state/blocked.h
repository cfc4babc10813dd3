/* What becomes of a job set that a restore, its owner or its --begin keeps from placement. */
#ifndef SERVER_CORE_STATE_BLOCKED_H
#define SERVER_CORE_STATE_BLOCKED_H

#include "core/state/machine.h"

/* Why an agent cannot say what it ran since the backup, as `berth recovery` shows it. */
#define PROBLEM_SHORT_JOURNAL "its journal does not go back to the backup"
#define PROBLEM_JOINED_LATER "it joined after the backup, and must join again in the same folder"

/* Returns false if none of those three blocks the set. Otherwise it fills EVENT, which makes the
 * jobs without a permit wait, with the reason; or ends them as lost, if nobody can say any more
 * whether they ran. */
bool blocked_event(struct arena *arena, const struct job_set *set, struct event *event);

#endif
