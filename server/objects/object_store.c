#include "objects/object_store.h"

#include "berth/base/crypto.h"
#include "berth/os/file.h"
#include "objects/backend.h"

int objects_open(struct arena *arena, const char *dir, struct object_store *store,
                 struct error *err)
{
    *store = (struct object_store){ path_join(arena, dir, "store"), &folder_backend };
    if (folder_make(arena, store->location, 0700, err) < 0)
        return -1;
    return store->backend->open(arena, store->location, &store->state, err);
}

const char *object_key_new(struct arena *arena)
{
    return random_hex(arena, 32);
}

static const char *name_of(struct arena *arena, const char *key)
{
    return text_format(arena, "%.2s/%s", key, key);
}

int object_add(const struct object_store *store, struct arena *arena, const char *key,
               struct bytes data, struct error *err)
{
    if (data.size > OBJECT_MOST_BYTES)
        return fail(err, ERROR_TOO_LARGE, "an object of %zu bytes is too large", data.size);
    return store->backend->add(store->state, arena, name_of(arena, key), data, err);
}

int object_read(const struct object_store *store, struct arena *arena, const char *key,
                struct bytes *data, struct error *err)
{
    return store->backend->read(store->state, arena, name_of(arena, key), data, err);
}

int objects_erase(const struct object_store *store, struct arena *arena, struct texts keys,
                  struct error *err)
{
    struct texts names = { 0 };

    FOR_EACH (key, keys)
        LIST_ADD(arena, names, name_of(arena, *key));
    return store->backend->erase(store->state, arena, names, err);
}
