/* The space that a member's jobs take, on the clusters and at the server. */
#ifndef SERVER_STORE_SPACE_H
#define SERVER_STORE_SPACE_H

#include "berth/model/spec.h"
#include "berth/wire/files.h"
#include "berth/wire/protocol.h"
#include "db/pool.h"

/* The member's ended jobs that CLEANING selects, and whose files no unfinished job needs.
 * REFERENCES are the cleaning's ids, parsed. */
int store_jobs_to_clean(struct tx *tx, int64_t user_id, const struct cleaning *cleaning,
                        struct references references, struct texts *job_ids, struct error *err);

/* A row for each cluster where the member has had a job. Unless ONLY is NULL, only the jobs with
 * those ids count. */
int store_space_on_clusters(struct tx *tx, int64_t user_id, const struct texts *only,
                            struct space_views *views, struct error *err);

/* If ONLY is NULL, gives all the bytes that count against the member's quota. Otherwise it gives
 * the size of the files of the jobs with those ids, although other jobs may share some of the
 * files. */
int store_space_at_server(struct tx *tx, int64_t user_id, const struct texts *only,
                          struct space_view *view, struct error *err);

/* Asks the agents to remove the folders of those jobs. */
int store_folders_clean(struct tx *tx, struct texts job_ids, struct error *err);

/* Asks the agents that the member has used to measure or clean their caches, as KIND says. Empty
 * CLUSTERS means all clusters. */
int store_caches_ask(struct tx *tx, int64_t user_id, struct texts clusters, enum fetch_kind kind,
                     struct error *err);

#endif
