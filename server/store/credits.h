/* Allocations and rates. */
#ifndef SERVER_STORE_CREDITS_H
#define SERVER_STORE_CREDITS_H

#include "core/credits/pricing.h"
#include "db/pool.h"

/* Each with its recent use and the site's figure. If one is due to renew itself, this takes the
 * lock and renews it first. */
int store_allocation_list(struct tx *tx, struct allocations *allocations, struct error *err);

/* Makes the allocation that a grant names, or gives it the terms that the grant has. It does not
 * add the amount. Takes the lock. */
int store_allocation_put(struct tx *tx, const struct grant *grant, int64_t user_id, int64_t *id,
                         struct error *err);

/* From its start until today, or the last LIMIT_PAGE of those. */
int store_allocation_days(struct tx *tx, int64_t id, struct day_views *days, struct error *err);

int store_balance_report_put(struct tx *tx, int64_t agent_id, const struct balance_report *report,
                             struct error *err);

/* The admins', then those that were kept, then those of the profiles that differ from them. */
int store_rate_list(struct tx *tx, struct rates *rates, struct error *err);

/* What is not set keeps its old value. */
int store_rate_put(struct tx *tx, struct rate *rate, struct error *err);

/* Without a model, the rates that were kept go too. */
int store_rate_reset(struct tx *tx, const struct rate_key *key, struct error *err);

/* Gives a rate that was set before the catalogue had its model that model's name, unless the model
 * has a rate already. */
int store_rates_respell(struct tx *tx, struct error *err);

#endif
