#include "store/migrate.h"

#include <inttypes.h>

#include "berth/embedded.h"

extern const struct embedded_file migrations[];

int store_migrate(struct tx *tx, struct error *err)
{
    int64_t applied, known = 0;

    while (migrations[known].name)
        known++;
    if (db_lock(tx, err) < 0
        || db_script(tx,
                     "CREATE TABLE IF NOT EXISTS migrations (number bigint PRIMARY KEY,"
                     " name text NOT NULL, applied_at timestamptz NOT NULL DEFAULT now())",
                     err)
               < 0
        || db_int(tx, QUERY("SELECT count(*) FROM migrations"), &applied, err) < 0)
        return -1;
    if (applied > known)
        return fail(err, ERROR_REFUSED,
                    "the database is at version %" PRId64
                    ", and this berth-server knows only up to "
                    "%" PRId64 "; run the newer release",
                    applied, known);
    for (int64_t next = applied; next < known; next++)
        if (db_script(tx, migrations[next].text, err) < 0
            || db_exec(tx,
                       QUERY("INSERT INTO migrations (number, name) VALUES ($1, $2)", INT(next + 1),
                             TEXT(migrations[next].name)),
                       err)
                   < 0)
            return fail_within(err, "migration %s", migrations[next].name);
    return 0;
}

int store_setting_put(struct tx *tx, const char *name, const char *value, struct error *err)
{
    return db_exec(tx,
                   QUERY("INSERT INTO settings VALUES ($1, $2)"
                         " ON CONFLICT (name) DO UPDATE SET value = $2",
                         TEXT(name), TEXT(value)),
                   err);
}

int store_setting_get(struct tx *tx, const char *name, const char **value, struct error *err)
{
    int found =
        db_text(tx, QUERY("SELECT value FROM settings WHERE name = $1", TEXT(name)), value, err);

    return found == 0 ? fail(err, ERROR_CONFLICT, "the server has never been started here") : found;
}
