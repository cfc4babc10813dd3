/* What jobs cost. Amounts are millionths. */
#ifndef SERVER_CORE_CREDITS_PRICING_H
#define SERVER_CORE_CREDITS_PRICING_H

#include "core/credits/forecast.h"

/* An hour of SHAPE on an offer, in the unit of PAYER.
 *
 * An admin's rate wins: the model's, over the cluster's, over 1 per GPU-hour. Without one, each
 * profile's rate for the offer's partition and model is tried, and the dearest holds.
 *
 * NODES say how large a whole node is. For a job that has run, whose shape is what it really got,
 * give none, and an offer with just its `gpu` and `partition`. */
int64_t price_of_hour(struct rates rates, const struct allocation *payer, const struct offer *offer,
                      const struct shape *shape, struct node_list nodes);

/* Rounded to the nearest millionth. */
int64_t price_of_time(int64_t per_hour, int64_t milliseconds);

/* The unit in which profiles price an offer; NULL if none says, or an admin has priced it. */
const char *price_unit(struct rates rates, const char *cluster, const struct offer *offer);

/* The unit of the profiles' rates, if they go unused because PAYER is counted in another. */
const char *price_foreign_unit(struct rates rates, const struct allocation *payer);

#endif
