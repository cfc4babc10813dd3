#include "store/object_mark.h"

#include <inttypes.h>

#include "berth/base/crypto.h"
#include "berth/os/log.h"
#include "db/pubsub.h"

struct known_store {
    const char *id, *location;
    int64_t mark;
};

#define RECORD struct known_store
static const struct schema known_schema = SCHEMA(FIELD(id), FIELD(location), FIELD(mark));
#undef RECORD

/* Reads the object store's mark, and fails if it is below the database's. KNOWN must have been read
 * first, since another server may raise both marks meanwhile. */
static int read_mark(struct arena *arena, const struct object_store *store,
                     const struct known_store *known, int64_t *mark, struct error *err)
{
    if (objects_mark_read(store, arena, mark, err) < 0)
        return -1;
    if (*mark >= known->mark)
        return 0;
    if (*mark == 0)
        return fail(err, ERROR_REFUSED,
                    "the store at %s is not this lab's: it has no %s/mark. The lab last used %s. "
                    "Give that with --store, or mount it; all of a lab's servers share one store. "
                    "If the store is lost, restore a backup",
                    store->location, known->id, known->location);
    return fail(err, ERROR_REFUSED,
                "the store at %s is a copy that is out of date. The lab last used %s. Give that "
                "with --store; all of a lab's servers share one store. If only this copy is left, "
                "restore a backup, or write %" PRId64 " into its %s/mark and lose what it lacks",
                store->location, known->location, known->mark, known->id);
}

int store_mark_check(struct tx *tx, struct object_store *store, struct error *err)
{
    struct known_store known;
    int64_t mark;

    if (db_row(tx, QUERY("TABLE object_store"), &known_schema, &known, err) < 0)
        return -1;
    store->id = known.id;
    if (known.mark == 0)
        return 0;
    return read_mark(tx->arena, store, &known, &mark, err) < 0 ? -1 : 1;
}

int store_mark_claim(struct tx *tx, struct object_store *store, struct error *err)
{
    struct query add =
        QUERY("INSERT INTO object_store (id, location) VALUES ($1, $2) ON CONFLICT DO NOTHING",
              TEXT(random_hex(tx->arena, STORE_ID_LENGTH)), TEXT(store->location));
    int used = db_exec(tx, add, err) < 0 ? -1 : store_mark_check(tx, store, err);
    struct texts others;

    if (used != 0)
        return used;
    if (objects_other_ids(store, tx->arena, &others, err) < 0)
        return -1;
    if (others.count > 0)
        return fail(err, ERROR_REFUSED,
                    "the store at %s is another lab's (it has %s/), and this database has no store "
                    "yet. Give that lab's --database, restore its backup, or give an empty --store",
                    store->location, others.items[0]);
    return 0;
}

int store_mark_ask(struct tx *tx, struct error *err)
{
    return db_exec(tx, QUERY("UPDATE object_store SET marked_at = NULL"), err) < 0
               ? -1
               : pubsub_publish(tx, TOPIC_STORE, err);
}

int store_mark_is_asked(struct tx *tx, struct error *err)
{
    return db_exec(tx, QUERY("SELECT FROM object_store WHERE marked_at IS NULL"), err);
}

/* If the store's mark is ahead, the objects that have no row here may be another database's, so the
 * sweep must leave them. That database may go on writing for a while without raising the mark, so
 * the sweep also leaves the objects of the next hour. */
int store_mark_raise(struct tx *tx, struct error *err)
{
    struct query due = QUERY("SELECT * FROM object_store WHERE marked_at IS NULL"
                             " OR marked_at < now() - interval '10 min' FOR UPDATE");
    struct known_store known;
    int64_t mark;
    int found = db_row(tx, due, &known_schema, &known, err);

    if (found <= 0)
        return found;
    if (read_mark(tx->arena, tx->objects, &known, &mark, err) < 0 || db_keep_alive(tx, err) < 0
        || objects_mark_write(tx->objects, tx->arena, mark + 1, err) < 0)
        return -1;
    if (mark > known.mark)
        log_event(LOG_WARNING, NO_FIELDS,
                  "the store is ahead of the database. If this is said again, a copy of the "
                  "database uses the same store: stop its server");
    struct query raise =
        QUERY("UPDATE object_store SET mark = $1::bigint + 1, marked_at = now(), location = $2,"
              " sweep_from = CASE WHEN $1 > mark THEN now() + '1 hour' ELSE sweep_from END",
              INT(mark), TEXT(tx->objects->location));

    return db_exec(tx, raise, err) < 0 ? -1 : 0;
}

int store_mark_restart(struct tx *tx, struct error *err)
{
    struct query add = QUERY("INSERT INTO object_store (id, location, mark) VALUES ($1, $2, 1)",
                             TEXT(tx->objects->id), TEXT(tx->objects->location));

    return db_exec(tx, QUERY("DELETE FROM object_store"), err) < 0 ? -1 : db_exec(tx, add, err);
}
