/* What agents have reported about their clusters. */
#ifndef SERVER_STORE_SITES_H
#define SERVER_STORE_SITES_H

#include "berth/wire/sites.h"
#include "db/pool.h"

/* Replaces the agent's earlier report. */
int store_site_report_put(struct tx *tx, int64_t agent_id, const struct site_report *report,
                          struct error *err);

/* The agents that have joined and are not revoked, the oldest first, as the user READER_ID sees
 * them. With a CLUSTER: only those there, and the first LIMIT_SITE_PROFILES of their profiles. */
int store_site_list(struct tx *tx, int64_t reader_id, const char *cluster, struct site_views *sites,
                    struct error *err);

#endif
