/* The numbered migrations of sql/, and the lab's settings. */
#ifndef SERVER_STORE_MIGRATE_H
#define SERVER_STORE_MIGRATE_H

#include "store/db.h"

/* Applies those that the database lacks. Refuses a database from a newer release. */
int store_migrate(struct tx *tx, struct error *err);

int store_setting_put(struct tx *tx, const char *name, const char *value, struct error *err);
int store_setting_get(struct tx *tx, const char *name, const char **value, struct error *err);

#endif
