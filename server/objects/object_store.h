/* The store: objects that are written once, under keys that are never used again. */
#ifndef SERVER_OBJECTS_OBJECT_STORE_H
#define SERVER_OBJECTS_OBJECT_STORE_H

#include "berth/base/limits.h"
#include "berth/base/text.h"

#define OBJECT_MOST_BYTES (5 * MIB)
#define OBJECTS_AT_ONCE 1000

struct object_store {
    const char *location;
    const struct store_backend *backend;
    void *state;
};

int objects_open(struct arena *arena, const char *dir, struct object_store *store,
                 struct error *err);

const char *object_key_new(struct arena *arena);

int object_add(const struct object_store *store, struct arena *arena, const char *key,
               struct bytes data, struct error *err);
int object_read(const struct object_store *store, struct arena *arena, const char *key,
                struct bytes *data, struct error *err);
int objects_erase(const struct object_store *store, struct arena *arena, struct texts keys,
                  struct error *err);

#endif
