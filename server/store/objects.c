#include "store/objects.h"

#include "objects/object_store.h"
#include "store/object_batch.h"

/* An advisory lock. Backups take it shared, and erasing a lasting object takes it exclusively. */
#define BACKUP_LOCK "422608794729"

int store_object_add(struct tx *tx, struct bytes data, bool lasting, const char **key,
                     struct error *err)
{
    struct new_object object = { data };
    int result = store_objects_add(tx, (struct new_objects){ &object, 1 }, lasting, err);

    *key = object.key;
    return result;
}

int store_object_read(struct tx *tx, const char *key, struct bytes *data, struct error *err)
{
    return db_keep_alive(tx, err) < 0 ? -1 : object_read(tx->objects, tx->arena, key, data, err);
}

int store_objects_erase(struct tx *tx, struct error *err)
{
    struct query take =
        QUERY("DELETE FROM objects WHERE key = ANY (ARRAY(SELECT key FROM objects"
              " WHERE dropped_at IS NOT NULL"
              " AND (NOT lasting OR (SELECT pg_try_advisory_xact_lock(" BACKUP_LOCK ")))"
              " LIMIT $1 FOR UPDATE SKIP LOCKED)) RETURNING key",
              INT(OBJECTS_AT_ONCE));
    struct texts keys;

    if (db_texts(tx, take, &keys, err) < 0
        || (keys.count > 0 && objects_erase(tx->objects, tx->arena, keys, err) < 0))
        return -1;
    return (int)keys.count;
}

int store_objects_pin(struct tx *tx, struct pinned_objects *pinned, struct error *err)
{
    *pinned = (struct pinned_objects){ .after = "" };
    if (db_exec(tx, QUERY("SET LOCAL idle_in_transaction_session_timeout = 0"), err) < 0
        || db_exec(tx, QUERY("SELECT pg_advisory_xact_lock_shared(" BACKUP_LOCK ")"), err) < 0)
        return -1;
    return db_text(tx, QUERY("SELECT pg_current_snapshot()"), &pinned->since, err);
}

int store_objects_exist(struct tx *tx, struct error *err)
{
    return db_exec(tx, QUERY("SELECT WHERE to_regclass('objects') IS NOT NULL"), err);
}

int store_objects_pinned(struct tx *tx, const struct pinned_objects *pinned, struct texts *keys,
                         struct error *err)
{
    struct query next =
        QUERY("SELECT key FROM objects WHERE key > $1 AND lasting"
              " AND (dropped_by IS NULL OR NOT pg_visible_in_snapshot(dropped_by, $2))"
              " ORDER BY key LIMIT $3",
              TEXT(pinned->after), TEXT(pinned->since), INT(OBJECTS_AT_ONCE));

    return db_texts(tx, next, keys, err);
}

int store_objects_forget_temporary(struct tx *tx, struct error *err)
{
    return db_exec(tx, QUERY("DELETE FROM objects WHERE NOT lasting"), err);
}
