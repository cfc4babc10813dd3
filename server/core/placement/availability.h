/* Whether a job set could use one offer now, later or never, and why. */
#ifndef SERVER_CORE_PLACEMENT_AVAILABILITY_H
#define SERVER_CORE_PLACEMENT_AVAILABILITY_H

#include "core/placement/choice.h"

/* The choice for that offer of AGENT, with its shape, price, availability and reason. Its keys and
 * price_ratio depend on the other offers, and are left to rank.c. */
struct choice choice_evaluate(const struct rank_context *context, const struct lab_agent *agent,
                              const struct offer *offer);

#endif
