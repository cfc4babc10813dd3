/* What a party waits for on each cluster, and what change would start it sooner. Pure. */
#ifndef SERVER_CORE_PLACEMENT_WHY_H
#define SERVER_CORE_PLACEMENT_WHY_H

#include "core/model/lab.h"
#include "core/state/machine.h"

/* JOB is the one that was asked about. */
struct why_view why_explain(struct arena *arena, const struct lab *lab, const struct job_set *set,
                            const struct job *job);

#endif
