#include "store/objects.h"

#include "objects/object_store.h"

int store_object_add(struct tx *tx, struct bytes data, bool lasting, const char **key,
                     struct error *err)
{
    *key = object_key_new(tx->arena);
    if (object_add(tx->objects, tx->arena, *key, data, err) < 0)
        return -1;
    return db_queue(tx, QUERY("INSERT INTO objects VALUES ($1, $2)", TEXT(*key), BOOL(lasting)),
                    err);
}

int store_object_read(struct tx *tx, const char *key, struct bytes *data, struct error *err)
{
    return object_read(tx->objects, tx->arena, key, data, err);
}

int store_objects_erase(struct tx *tx, struct error *err)
{
    struct query take = QUERY("DELETE FROM objects WHERE key = ANY (ARRAY(SELECT key FROM objects"
                              " WHERE dropped_at IS NOT NULL LIMIT $1 FOR UPDATE SKIP LOCKED))"
                              " RETURNING key",
                              INT(OBJECTS_AT_ONCE));
    struct texts keys;

    if (db_texts(tx, take, &keys, err) < 0
        || (keys.count > 0 && objects_erase(tx->objects, tx->arena, keys, err) < 0))
        return -1;
    return (int)keys.count;
}
