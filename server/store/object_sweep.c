#include "store/object_sweep.h"

#include "objects/object_store.h"

struct sweep {
    int64_t mark, folder;
    const char *after;
    int64_t from, until; /* only objects that were made between these times are swept */
};

#define RECORD struct sweep
static const struct schema sweep_schema =
    SCHEMA(FIELD(mark), FIELD(folder), FIELD(after), FIELD(from), FIELD(until));
#undef RECORD

/* The sweep stops an hour before the oldest open transaction began, since that transaction may yet
 * add the row of an object that it has stored. */
static int find_due(struct tx *tx, struct sweep *sweep, struct error *err)
{
    struct query due =
        QUERY("SELECT mark, sweep_folder AS folder, sweep_after AS after,"
              " milliseconds(sweep_from) AS from, milliseconds((SELECT min(xact_start)"
              "  FROM pg_stat_activity WHERE datname = current_database()"
              "  AND backend_type = 'client backend') - interval '1 hour') AS until"
              " FROM object_store WHERE sweep_at <= now() FOR UPDATE SKIP LOCKED");

    return db_row(tx, due, &sweep_schema, sweep, err);
}

/* Gives each old object that has no row a row that is marked as dropped, so that
 * store_objects_erase() erases it. */
static int drop_unknown(struct tx *tx, const struct sweep *sweep, struct texts names,
                        struct error *err)
{
    struct texts old = { 0 };

    FOR_EACH (name, names) {
        int64_t made = object_key_time(*name);

        if (made > sweep->from && made < sweep->until)
            LIST_ADD(tx->arena, old, *name);
    }
    return db_queue(
        tx,
        QUERY("INSERT INTO objects SELECT unnest(string_to_array($1, ' ')), false, now()"
              " ON CONFLICT DO NOTHING",
              TEXT(texts_join(tx->arena, old, " "))),
        err);
}

static int advance(struct tx *tx, const struct sweep *sweep, struct texts names, struct error *err)
{
    int64_t folder = sweep->folder + (names.count == 0);

    return db_exec(tx,
                   QUERY("UPDATE object_store SET sweep_folder = $1, sweep_after = $2,"
                         " sweep_at = CASE WHEN $3 THEN now() + '6 hours' ELSE sweep_at END",
                         INT(folder % OBJECT_FOLDERS),
                         TEXT(names.count > 0 ? names.items[names.count - 1] : ""),
                         BOOL(folder == OBJECT_FOLDERS)),
                   err);
}

int store_objects_sweep(struct tx *tx, struct error *err)
{
    struct sweep sweep;
    struct texts names;
    int64_t mark;
    int due = find_due(tx, &sweep, err);

    if (due <= 0)
        return due;
    if (objects_list(tx->objects, tx->arena, sweep.folder, sweep.after, &names, err) < 0
        || db_keep_alive(tx, err) < 0 || objects_mark_read(tx->objects, tx->arena, &mark, err) < 0)
        return -1;
    if (mark != sweep.mark) /* store_mark_raise() must deal with the difference first */
        return 0;

    /* The sweep resumes at the last name, so that must be an object's key: the name of some other
     * file may not be valid text for the database. */
    while (names.count > 0 && !object_key_time(names.items[names.count - 1]))
        names.count--;
    return drop_unknown(tx, &sweep, names, err) < 0 ? -1 : advance(tx, &sweep, names, err);
}
