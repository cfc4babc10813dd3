/* The rates that admins have set, and those that agents' profiles state. The first rates that a
 * profile states for a cluster are *kept*, so that no later edit of a profile makes jobs cheaper;
 * see core/credits/stated_rates.h. */
#ifndef SERVER_STORE_RATES_H
#define SERVER_STORE_RATES_H

#include "berth/model/credits.h"
#include "core/credits/stated_rates.h"
#include "db/pool.h"

/* The admins' rates, then the kept rates, then the rates of the profiles that differ from those. */
int store_rate_list(struct tx *tx, struct rates *rates, struct error *err);

/* Does nothing if the cluster has kept rates already. */
int store_rates_keep(struct tx *tx, const struct stated_rates *kept, struct error *err);

/* Sets an admin's rate. A field that RATE leaves out keeps its old value, which is filled into
 * RATE. */
int store_rate_put(struct tx *tx, struct rate *rate, struct error *err);

/* Removes an admin's rate. A key without a GPU model removes all of the cluster's rates, and its
 * kept rates too. */
int store_rate_reset(struct tx *tx, const struct rate_key *key, struct error *err);

#endif
