/* Objects: bytes in the store, each with a row that says that it should be there.
 *
 * A table that refers to objects has the trigger drop_object(), which sql/021-objects.sql
 * describes. An object whose transaction does not commit is swept later. */
#ifndef SERVER_STORE_OBJECTS_H
#define SERVER_STORE_OBJECTS_H

#include "db/pool.h"

/* Stores DATA as it is, durably, under a new unique key. It may have at most 5 MiB. Only LASTING
 * objects are in backups. */
int store_object_add(struct tx *tx, struct bytes data, bool lasting, const char **key,
                     struct error *err);

/* DATA is in the transaction's arena. ERROR_NOT_FOUND if the store has lost it; ERROR_UNAVAILABLE
 * if the store is down or full. */
int store_object_read(struct tx *tx, const char *key, struct bytes *data, struct error *err);

/* Erases some dropped objects from the store, and returns how many. Lasting ones wait while
 * a backup runs. */
int store_objects_erase(struct tx *tx, struct error *err);

/* The lasting objects of a backup. */
struct held_objects {
    const char *since; /* what had been committed when they were held */
    const char *after; /* the caller sets it to the last key that it has seen */
};

/* Keeps every lasting object in the store until the transaction ends, however long that takes. */
int store_objects_hold(struct tx *tx, struct held_objects *held, struct error *err);

/* Whether the database is new enough to have objects. */
int store_objects_exist(struct tx *tx, struct error *err);

/* The next keys, or none. Together they cover any dump that began after the hold. */
int store_objects_held(struct tx *tx, const struct held_objects *held, struct texts *keys,
                       struct error *err);

/* After a restore, which brings back only the lasting ones. */
int store_objects_forget_passing(struct tx *tx, struct error *err);

#endif
