/* Ranks every offer for a job set. racing.h decides from that ranking where the set queues. */
#ifndef SERVER_CORE_PLACEMENT_RANK_H
#define SERVER_CORE_PLACEMENT_RANK_H

#include "core/placement/choice.h"

/* A choice for each offer, the best first. Every cluster that the set allows has at least one. */
struct choices placement_rank(struct arena *arena, const struct lab *lab,
                              const struct job_set *set);

#endif
