/* The numbered migrations of sql/, and the lab's settings. */
#ifndef SERVER_DB_MIGRATE_H
#define SERVER_DB_MIGRATE_H

#include "db/pool.h"

/* Applies the migrations that the database lacks, all in this transaction. Refuses a database from
 * a newer release. */
int store_migrate(struct tx *tx, struct error *err);

/* The names of the migrations that the database has had; none if it holds no lab. */
int store_versions(struct tx *tx, struct texts *applied, struct error *err);

/* Returns how many of this program's migrations are not among APPLIED. Fails if APPLIED has an
 * unknown migration, which is then from a newer release. */
int migrations_missing(struct texts applied, struct error *err);

/* Fails unless the database has had every migration. This is for a command that works beside a
 * running server, and so must not migrate the database. */
int store_require_current(struct tx *tx, struct error *err);

/* A restore takes several transactions. These two set and clear a flag that keeps any server from
 * starting on the database meanwhile. The database must be empty at the beginning. */
int store_restoring_begin(struct tx *tx, struct error *err);
int store_restoring_end(struct tx *tx, struct error *err);

/* Runs ANALYZE. A restored database has no statistics, so its queries would be planned badly. */
int store_analyze(struct tx *tx, struct error *err);

int store_setting_put(struct tx *tx, const char *name, const char *value, struct error *err);
int store_setting_get(struct tx *tx, const char *name, const char **value, struct error *err);

#endif
