/* What becomes of a job set that a restore, its owner or its --begin keeps from placement. */
#ifndef SERVER_CORE_STATE_BLOCKED_H
#define SERVER_CORE_STATE_BLOCKED_H

#include "core/state/machine.h"

/* Why a restore cannot have an agent's answer, as `berth recovery` shows it. */
#define PROBLEM_SHORT_JOURNAL "its journal does not go back to the backup"
#define PROBLEM_JOINED_LATER "it joined after the backup, and must join again in the same folder"

/* Returns false if none of those three blocks the set. Else EVENT makes its free jobs wait, with
 * the reason; or ends them as lost, if nobody can say any more whether they ran. */
bool blocked_event(struct arena *arena, const struct job_set *set, struct event *event);

#endif
