#include "objects/object_store.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/base/units.h"
#include "berth/os/file.h"
#include "objects/backend.h"

/* A key has this many hexadecimal digits: 2 random digits that name its folder, 10 for the time
 * when it was made, and 20 more random digits. */
#define KEY_LENGTH 32

/* The first back end whose scheme starts the location is used. The last is the default. */
static const struct store_backend *const backends[] = { &s3_backend, &folder_backend };

int objects_open(struct arena *arena, const char *location, const char *dir,
                 struct object_store *store, struct error *err)
{
    *store = (struct object_store){ location ? location : path_join(arena, dir, "store") };
    if (location && strlen(location) > LIMIT_LINE)
        return fail(err, ERROR_USAGE, "--store takes a folder or s3://BUCKET, of up to %d bytes",
                    LIMIT_LINE);
    size_t kind = 0;

    while (kind + 1 < COUNT(backends) && !text_after(store->location, backends[kind]->scheme))
        kind++;
    store->backend = backends[kind];
    return store->backend->open(arena, store->location, &store->state, err);
}

int objects_other_ids(const struct object_store *store, struct arena *arena, struct texts *ids,
                      struct error *err)
{
    struct texts entries;

    *ids = (struct texts){ 0 };
    if (store->backend->list(store->state, arena, "", "", &entries, err) < 0)
        return -1;
    FOR_EACH (entry, entries)
        if (is_hex(*entry, STORE_ID_LENGTH) && !text_equal(*entry, store->id))
            LIST_ADD(arena, *ids, *entry);
    return 0;
}

int objects_mark_read(const struct object_store *store, struct arena *arena, int64_t *mark,
                      struct error *err)
{
    const char *name = path_join(arena, store->id, "mark");
    struct bytes text;

    *mark = 0;
    if (store->backend->read(store->state, arena, name, &text, err) < 0)
        return err->kind == ERROR_NOT_FOUND ? 0 : -1;
    if (!read_integer(text_trim(arena, arena_copy(arena, text.data, text.size)), mark) || *mark < 1
        || *mark > INT64_MAX / 2)
        return fail(err, ERROR_UNAVAILABLE,
                    "%s in the store at %s is damaged; it should hold a number, so write 1 into it",
                    name, store->location);
    return 0;
}

int objects_mark_write(const struct object_store *store, struct arena *arena, int64_t mark,
                       struct error *err)
{
    return store->backend->replace(store->state, arena, path_join(arena, store->id, "mark"),
                                   bytes_of(text_format(arena, "%" PRId64 "\n", mark)), err);
}

/* Fails if the object store has no mark. A disk that is not mounted seems to lack every object, and
 * that must not be taken to mean that the objects were lost or erased. */
static int require_present(const struct object_store *store, struct arena *arena, struct error *err)
{
    int64_t mark;

    if (objects_mark_read(store, arena, &mark, err) < 0)
        return -1;
    if (mark == 0)
        return fail(err, ERROR_UNAVAILABLE,
                    "the server's store at %s is gone; its admin must mount it or put it back",
                    store->location);
    return 0;
}

const char *object_key_new(struct arena *arena)
{
    const char *random = random_hex(arena, 22);

    return text_format(arena, "%.2s%010" PRIx64 "%s", random, (uint64_t)(clock_now() / SECOND_MS),
                       random + 2);
}

int64_t object_key_time(const char *key)
{
    char seconds[11] = { 0 };

    if (!is_hex(key, KEY_LENGTH))
        return 0;
    memcpy(seconds, key + 2, sizeof seconds - 1);
    return strtoll(seconds, NULL, 16) * SECOND_MS;
}

static const char *name_of(const struct object_store *store, struct arena *arena, const char *key)
{
    return text_format(arena, "%s/%.2s/%s", store->id, key, key);
}

int object_add(const struct object_store *store, struct arena *arena, const char *key,
               struct bytes data, struct error *err)
{
    if (data.size > OBJECT_MOST_BYTES)
        return fail(err, ERROR_TOO_LARGE, "an object can have at most %s",
                    format_bytes(arena, OBJECT_MOST_BYTES));
    return store->backend->add(store->state, arena, name_of(store, arena, key), data, err);
}

int object_read(const struct object_store *store, struct arena *arena, const char *key,
                struct bytes *data, struct error *err)
{
    if (!object_key_time(key))
        return fail(err, ERROR_INTERNAL,
                    "the database names an object by something that is no key");
    if (store->backend->read(store->state, arena, name_of(store, arena, key), data, err) == 0)
        return 0;
    if (err->kind != ERROR_NOT_FOUND || require_present(store, arena, err) < 0)
        return -1;
    return fail(err, ERROR_NOT_FOUND,
                "the server's store has lost the object %s; an earlier backup may have it", key);
}

int objects_erase(const struct object_store *store, struct arena *arena, struct texts keys,
                  struct error *err)
{
    struct texts names = { 0 };

    FOR_EACH (key, keys)
        if (object_key_time(*key))
            LIST_ADD(arena, names, name_of(store, arena, *key));
    if (names.count > 0 && store->backend->erase(store->state, arena, names, err) < 0)
        return -1;
    return require_present(store, arena, err);
}

int objects_list(const struct object_store *store, struct arena *arena, int64_t folder,
                 const char *after, struct texts *names, struct error *err)
{
    return store->backend->list(store->state, arena,
                                text_format(arena, "%s/%02x/", store->id, (unsigned)folder), after,
                                names, err);
}
