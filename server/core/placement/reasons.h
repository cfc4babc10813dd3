/* Sums up the reasons of ranked choices, for a job's owner. */
#ifndef SERVER_CORE_PLACEMENT_REASONS_H
#define SERVER_CORE_PLACEMENT_REASONS_H

#include "core/placement/choice.h"

/* The reasons of the choices that have the best availability, as sorted lines "CLUSTER: REASON", or
 * "CLUSTER/OFFER: REASON" where a cluster's offers differ. CHOICES must be ranked. */
struct texts placement_reasons(struct arena *arena, struct choices choices);

/* Fails, with each cluster's reason, if no offer could ever take the job. */
int placement_check(struct arena *arena, struct choices choices, struct error *err);

#endif
