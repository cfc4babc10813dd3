/* The numbered migrations of sql/, and the lab's settings. */
#ifndef SERVER_DB_MIGRATE_H
#define SERVER_DB_MIGRATE_H

#include "db/pool.h"

/* Applies those that the database lacks, all in this transaction. Refuses a database from a newer
 * release. */
int store_migrate(struct tx *tx, struct error *err);

/* The names of those that it has; none if it holds no lab. */
int store_versions(struct tx *tx, struct texts *applied, struct error *err);

/* How many a database with these lacks. Fails for one from a newer release. */
int migrations_missing(struct texts applied, struct error *err);

/* For a command that works beside a running server, and so may not migrate. */
int store_require_current(struct tx *tx, struct error *err);

/* A restore takes several transactions. From the first to the last the database, which must have
 * been empty, is marked so that no server starts on it. */
int store_restoring_begin(struct tx *tx, struct error *err);
int store_restoring_end(struct tx *tx, struct error *err);

/* A restored database has no statistics, and would be planned badly until it had. */
int store_analyze(struct tx *tx, struct error *err);

int store_setting_put(struct tx *tx, const char *name, const char *value, struct error *err);
int store_setting_get(struct tx *tx, const char *name, const char **value, struct error *err);

#endif
