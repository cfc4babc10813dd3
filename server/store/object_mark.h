/* What ties a database to its object store.
 *
 * The database has the object store's id. Both also have the *mark*, a number that a server raises
 * at its start and every ten minutes, first in the store and then in the database. So a store with
 * no mark is the wrong store, and a store with a lower mark is a copy that servers no longer write
 * to. A higher mark in the store means that the database was replaced by an older copy, or that a
 * copy of the database uses the store too. */
#ifndef SERVER_STORE_OBJECT_MARK_H
#define SERVER_STORE_OBJECT_MARK_H

#include "db/pool.h"
#include "objects/object_store.h"

#define TOPIC_STORE "store"

/* Sets STORE's id, in the transaction's arena. ERROR_REFUSED if STORE is not this database's.
 * Returns 0 if the database has never written to a store, and else 1. */
int store_mark_check(struct tx *tx, struct object_store *store, struct error *err);

/* As store_mark_check(), but a database that has no store adopts STORE, unless that is another
 * lab's. */
int store_mark_claim(struct tx *tx, struct object_store *store, struct error *err);

/* Makes a new mark due now, and wakes the servers so that one of them raises it. */
int store_mark_ask(struct tx *tx, struct error *err);

/* Returns 1 while no server has raised the mark since store_mark_ask(). */
int store_mark_is_asked(struct tx *tx, struct error *err);

/* Checks the mark of the transaction's store and raises it, if that is due. */
int store_mark_raise(struct tx *tx, struct error *err);

/* For a restored database: adopts the transaction's store, which must have the mark 1. */
int store_mark_restart(struct tx *tx, struct error *err);

#endif
