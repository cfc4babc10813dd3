/* The environments that agents have built, and the versions of their packages. */
#ifndef SERVER_STORE_ENVIRONMENTS_H
#define SERVER_STORE_ENVIRONMENTS_H

#include "berth/wire/environments.h"
#include "db/pool.h"

/* Replaces the agent's list of builds. Builds for members that it does not serve are left out. */
int store_builds_put(struct tx *tx, int64_t agent_id, struct build_views builds, struct error *err);

/* The member's builds on all agents, the last used first. */
int store_builds_of_user(struct tx *tx, int64_t user_id, struct build_views *builds,
                         struct error *err);

/* Orders the agent to remove one of the member's builds. */
int store_build_remove(struct tx *tx, int64_t user_id, const char *id, struct error *err);
int store_builds_unwanted(struct tx *tx, int64_t agent_id, struct texts *ids, struct error *err);

/* The next two functions are about the environment of the attempt's job.
 *
 * store_versions_pin() replaces the packages in VERSIONS by the pins for that platform. If there
 * are no pins yet, the given packages become the pins, unless that list is empty. */
int store_versions_pin(struct tx *tx, const char *attempt_id, struct versions *versions,
                       struct error *err);

/* Records what the attempt runs with. */
int store_versions_record(struct tx *tx, const char *attempt_id, const struct versions *versions,
                          struct error *err);

/* Lets the next build of that environment choose its versions anew. */
int store_versions_unpin(struct tx *tx, int64_t user_id, const char *digest, struct error *err);

/* Returns 0 if the job has no built environment, or was purged. */
int store_job_environment(struct tx *tx, int64_t job_id, struct environment_view *view,
                          struct error *err);

#endif
