/* How the data sets that a job set names limit where it is placed. */
#ifndef SERVER_CORE_PLACEMENT_DATA_SETS_H
#define SERVER_CORE_PLACEMENT_DATA_SETS_H

#include "core/model/job.h"
#include "core/model/lab.h"

/* Why the job set's owner cannot have that version, or NULL. A version that has been removed is
 * refused only if the job IS_NEW. */
const char *data_why_unusable(struct arena *arena, const struct data_need *need, bool is_new);

/* Why AGENT's jobs cannot have the set's data, or NULL. */
const char *data_why_not(struct arena *arena, const struct job_set *set,
                         const struct lab_agent *agent);

/* What would still have to be copied to AGENT; 0 if all is in place. Where the agent has another
 * version of a set, this is an estimate. */
int64_t data_missing_bytes(const struct job_set *set, const struct lab_agent *agent);

#endif
