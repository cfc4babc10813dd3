/* Objects: bytes in the object store, each with a row in the table `objects`, which lists what the
 * store should have.
 *
 * A table that refers to objects has the trigger drop_object() of sql/021-objects.sql, which marks
 * an object's row as dropped when its reference is deleted. An object whose transaction does not
 * commit has no row, and object_sweep.h finds it later. */
#ifndef SERVER_STORE_OBJECTS_H
#define SERVER_STORE_OBJECTS_H

#include "db/pool.h"

/* Stores DATA as it is, durably, under a new unique key. DATA may have at most 5 MiB. Only LASTING
 * objects are in backups. */
int store_object_add(struct tx *tx, struct bytes data, bool lasting, const char **key,
                     struct error *err);

/* DATA is in the transaction's arena. ERROR_NOT_FOUND if the store has lost the object;
 * ERROR_UNAVAILABLE if the store is down or full. */
int store_object_read(struct tx *tx, const char *key, struct bytes *data, struct error *err);

/* Erases some dropped objects from the store, and returns how many. Lasting objects are not erased
 * while a backup runs. */
int store_objects_erase(struct tx *tx, struct error *err);

/* A backup's position in the list of lasting objects. */
struct pinned_objects {
    const char *since; /* PostgreSQL's snapshot at the time of store_objects_pin() */
    const char *after; /* the caller sets it to the last key that it has seen */
};

/* Keeps every lasting object in the store until the transaction ends, however long that takes. */
int store_objects_pin(struct tx *tx, struct pinned_objects *pinned, struct error *err);

/* Whether the database's schema is new enough to have the table of objects. */
int store_objects_exist(struct tx *tx, struct error *err);

/* The next page of pinned keys; none at the end. Together the pages cover every lasting object that
 * a dump of the database refers to, if the dump began after store_objects_pin(). */
int store_objects_pinned(struct tx *tx, const struct pinned_objects *pinned, struct texts *keys,
                         struct error *err);

/* Deletes the rows of the objects that are not lasting, since a restore does not bring those
 * back. */
int store_objects_forget_temporary(struct tx *tx, struct error *err);

#endif
