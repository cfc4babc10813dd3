/* Allocations, rates and the ledger. */
#ifndef SERVER_STORE_CREDITS_H
#define SERVER_STORE_CREDITS_H

#include "core/credits/pricing.h"
#include "core/state/machine.h"
#include "db/pool.h"

/* Each with its recent use and the site's figure. If one is due to renew itself, this takes the
 * lock and renews it first. */
int store_allocation_list(struct tx *tx, struct allocations *allocations, struct error *err);

/* Makes the allocation that a grant names, or gives it the terms that the grant has. It does not
 * add the amount. Takes the lock. */
int store_allocation_put(struct tx *tx, const struct grant *grant, int64_t user_id, int64_t *id,
                         struct error *err);

/* Ends an expired allocation's period: what was unused at NEXT_STARTS is written off. */
int store_allocation_close(struct tx *tx, const struct allocation *allocation, int64_t next_starts,
                           int64_t user_id, struct error *err);

/* From its start until today, or the last LIMIT_PAGE of those. */
int store_allocation_days(struct tx *tx, int64_t id, struct day_views *days, struct error *err);

int store_statement_put(struct tx *tx, int64_t agent_id, const struct statement *statement,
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

int store_entry_add(struct tx *tx, const struct entry *entry, struct error *err);
int store_entry_add_noted(struct tx *tx, const struct entry *entry, const char *note,
                          struct error *err);

/* The newest first, below the id BEFORE unless that is 0. CLUSTER may be NULL. */
int store_entry_list(struct tx *tx, const char *cluster, int64_t before, int64_t limit,
                     struct entry_views *entries, struct error *err);

#endif
