/* The steps of an upgrade that a migration in sql/ cannot take, because they need the server's key
 * or its catalogue of GPU models. */
#ifndef SERVER_STORE_UPGRADE_H
#define SERVER_STORE_UPGRADE_H

#include "db/pool.h"

/* Runs at each start, after the migrations and once the vault is open. */
int store_upgrade(struct tx *tx, struct error *err);

#endif
