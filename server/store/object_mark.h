/* What ties a database to its store.
 *
 * The database names the store's ID. Both also hold the *mark*, a number that a server raises at
 * its start and every ten minutes, first in the store. So a store with no mark is the wrong one,
 * and one with a lower mark is a copy that servers no longer write to. A higher mark means that the
 * database was put back, or that a copy of the database uses the store too. */
#ifndef SERVER_STORE_OBJECT_MARK_H
#define SERVER_STORE_OBJECT_MARK_H

#include "db/pool.h"
#include "objects/object_store.h"

#define TOPIC_STORE "store"

/* Gives STORE its ID, in the transaction's arena. ERROR_REFUSED if it is not this database's store.
 * Returns 0 if the database has never written to a store, and else 1. */
int store_mark_check(struct tx *tx, struct object_store *store, struct error *err);

/* The same, but a database that has no store takes this one, unless it is another lab's. */
int store_mark_claim(struct tx *tx, struct object_store *store, struct error *err);

/* Has the next store_mark_raise() of any server act, and wakes them. */
int store_mark_ask(struct tx *tx, struct error *err);

/* Whether that has not happened yet. */
int store_mark_is_asked(struct tx *tx, struct error *err);

/* Checks the mark of the transaction's store and raises it, if that is due. */
int store_mark_raise(struct tx *tx, struct error *err);

/* For a restored database: its store is now the transaction's, which has the mark 1. */
int store_mark_restart(struct tx *tx, struct error *err);

#endif
