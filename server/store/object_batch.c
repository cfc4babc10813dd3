#include "store/object_batch.h"

#include <pthread.h>

#include "objects/object_store.h"

#define WRITERS 8

struct writer {
    const struct object_store *store;
    const struct new_object *object;
    pthread_t thread;
    bool has_thread;
    int result;
    struct error err;
};

static void *write_object(void *context)
{
    struct writer *writer = context;
    struct arena arena = { 0 };

    writer->result =
        object_add(writer->store, &arena, writer->object->key, writer->object->data, &writer->err);
    arena_free(&arena);
    return NULL;
}

/* This thread writes the last object, and any other for which no thread can be started. */
static int write_together(const struct object_store *store, const struct new_object *objects,
                          size_t count, struct error *err)
{
    struct writer writers[WRITERS];
    int result = 0;

    for (size_t i = 0; i < count; i++) {
        struct writer *writer = &writers[i];

        *writer = (struct writer){ store, &objects[i] };
        writer->has_thread =
            i + 1 < count && pthread_create(&writer->thread, NULL, write_object, writer) == 0;
        if (!writer->has_thread)
            write_object(writer);
    }
    for (size_t i = 0; i < count; i++) {
        if (writers[i].has_thread)
            pthread_join(writers[i].thread, NULL);
        if (writers[i].result < 0) {
            *err = writers[i].err;
            result = -1;
        }
    }
    return result;
}

int store_objects_add(struct tx *tx, struct new_objects objects, bool lasting, struct error *err)
{
    struct texts keys = { 0 };

    for (size_t i = 0; i < objects.count; i++) {
        objects.items[i].key = object_key_new(tx->arena);
        LIST_ADD(tx->arena, keys, objects.items[i].key);
    }
    for (size_t i = 0; i < objects.count; i += WRITERS)
        if (db_keep_alive(tx, err) < 0
            || write_together(tx->objects, &objects.items[i], MIN(objects.count - i, WRITERS), err)
                   < 0)
            return -1;
    return db_queue(tx,
                    QUERY("INSERT INTO objects SELECT unnest($1::text[]), $2",
                          TEXT(db_array(tx->arena, keys)), BOOL(lasting)),
                    err);
}
