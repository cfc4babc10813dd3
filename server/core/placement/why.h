/* `berth why`: what a job set waits for on each cluster, and which change would start it sooner. */
#ifndef SERVER_CORE_PLACEMENT_WHY_H
#define SERVER_CORE_PLACEMENT_WHY_H

#include "core/model/lab.h"
#include "core/state/machine.h"

/* JOB is the job of SET that the user asked about. */
struct why_view why_explain(struct arena *arena, const struct lab *lab, const struct job_set *set,
                            const struct job *job);

#endif
