/* The object store: objects that are written once, under keys that are never used again.
 *
 *     ID/mark     a number, which ties the store to its database; see store/object_mark.h
 *     ID/3f/KEY   an object whose key starts with 3f
 *
 * A restored lab gets a new ID, so it shares no object with the lab that it came from.
 * Any thread may call these. A store that is down, full or refuses is ERROR_UNAVAILABLE. */
#ifndef SERVER_OBJECTS_OBJECT_STORE_H
#define SERVER_OBJECTS_OBJECT_STORE_H

#include "berth/base/limits.h"
#include "berth/base/text.h"

#define OBJECT_MOST_BYTES (5 * MIB)
#define OBJECTS_AT_ONCE 1000
#define OBJECT_FOLDERS 256
#define STORE_ID_LENGTH 16

struct object_store {
    const char *location;
    const char *id; /* from the database; the caller sets it after objects_open() */
    const struct store_backend *backend;
    void *state;
};

/* LOCATION is what --store gave, or NULL for the folder "store" in DIR. The store is not contacted
 * yet. Call this before any thread starts. The arena closes the store. */
int objects_open(struct arena *arena, const char *location, const char *dir,
                 struct object_store *store, struct error *err);

/* The IDs of other labs at the same location. */
int objects_other_ids(const struct object_store *store, struct arena *arena, struct texts *ids,
                      struct error *err);

/* MARK is 0 if the store has none. */
int objects_mark_read(const struct object_store *store, struct arena *arena, int64_t *mark,
                      struct error *err);
int objects_mark_write(const struct object_store *store, struct arena *arena, int64_t mark,
                       struct error *err);

const char *object_key_new(struct arena *arena);

/* The time at which KEY was made, to the second; 0 for a text that is not a key. */
int64_t object_key_time(const char *key);

int object_add(const struct object_store *store, struct arena *arena, const char *key,
               struct bytes data, struct error *err);

/* ERROR_NOT_FOUND if the store is there and lacks the object. */
int object_read(const struct object_store *store, struct arena *arena, const char *key,
                struct bytes *data, struct error *err);

/* Erases at most OBJECTS_AT_ONCE keys, which need not exist. */
int objects_erase(const struct object_store *store, struct arena *arena, struct texts keys,
                  struct error *err);

/* A page of the names that sort after AFTER in FOLDER, a number below OBJECT_FOLDERS. The page is
 * empty at the folder's end. */
int objects_list(const struct object_store *store, struct arena *arena, int64_t folder,
                 const char *after, struct texts *names, struct error *err);

#endif
