/* What a new job leaves open is settled once, so that it is the same on every cluster. */
#ifndef SERVER_CORE_PLACEMENT_DEFAULTS_H
#define SERVER_CORE_PLACEMENT_DEFAULTS_H

#include "core/placement/rank.h"

/* Gives the party a time limit if it has none, and GPUs if it takes whole nodes of a partition that
 * has them. ERROR_REFUSED if only its owner can say whether it needs GPUs. */
int defaults_settle(struct arena *arena, const struct lab *lab, struct job_set *set,
                    struct error *err);

/* What its owner is told at submission: the lines that do not apply on each cluster that it may run
 * on, and who then pays. */
struct texts defaults_notes(struct arena *arena, const struct job_set *set, struct choices choices);

#endif
