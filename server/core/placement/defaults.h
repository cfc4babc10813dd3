/* Defaults for what a new job does not specify. They are fixed once, at submission, so that the job
 * is the same on every cluster. */
#ifndef SERVER_CORE_PLACEMENT_DEFAULTS_H
#define SERVER_CORE_PLACEMENT_DEFAULTS_H

#include "core/placement/rank.h"

/* Gives the set a time limit if it has none, and GPUs if it takes whole nodes of a partition that
 * has GPUs. Fails with ERROR_REFUSED if only the owner can say whether it needs GPUs. */
int defaults_fill_in(struct arena *arena, const struct lab *lab, struct job_set *set,
                     struct error *err);

/* The notes that the owner gets at submission, for each cluster where the job may run: a QoS that
 * costs extra, the script's lines that do not apply there, and which account then pays. */
struct texts defaults_notes(struct arena *arena, const struct job_set *set, struct choices choices);

#endif
