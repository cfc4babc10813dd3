#include "db/migrate.h"

#include "berth/base/embedded.h"

extern const struct embedded_file migrations[];

static int has_table(struct tx *tx, const char *name, struct error *err)
{
    return db_exec(tx, QUERY("SELECT WHERE to_regclass($1) IS NOT NULL", TEXT(name)), err);
}

int store_versions(struct tx *tx, struct texts *applied, struct error *err)
{
    int unfinished = has_table(tx, "restoring", err);
    int found = unfinished ? unfinished : has_table(tx, "migrations", err);

    *applied = (struct texts){ 0 };
    if (unfinished > 0)
        return fail(err, ERROR_REFUSED,
                    "a restore into this database was cut off; restore again, into an empty one");
    if (found <= 0)
        return found;
    return db_texts(tx, QUERY("SELECT name FROM migrations ORDER BY number"), applied, err);
}

int migrations_missing(struct texts applied, struct error *err)
{
    size_t known = 0;

    while (migrations[known].name)
        known++;
    for (size_t i = 0; i < applied.count; i++)
        if (i == known || !text_equal(applied.items[i], migrations[i].name))
            return fail(err, ERROR_REFUSED,
                        "the database is of a newer release: it has the migration %.80s, which "
                        "berth-server " BERTH_VERSION " does not know; upgrade berth-server",
                        applied.items[i]);
    return (int)(known - applied.count);
}

int store_require_current(struct tx *tx, struct error *err)
{
    struct texts applied;
    int missing = store_versions(tx, &applied, err) < 0 ? -1 : migrations_missing(applied, err);

    if (missing > 0)
        return fail(err, ERROR_REFUSED, "the database %s; start this berth-server on it first",
                    applied.count > 0 ? "is of an older release" : "holds no lab");
    return missing;
}

int store_migrate(struct tx *tx, struct error *err)
{
    struct texts applied;

    if (db_lock(tx, err) < 0 || store_versions(tx, &applied, err) < 0
        || migrations_missing(applied, err) < 0
        || db_script(tx,
                     "CREATE TABLE IF NOT EXISTS migrations (number bigint PRIMARY KEY,"
                     " name text NOT NULL, applied_at timestamptz NOT NULL DEFAULT now())",
                     err)
               < 0)
        return -1;
    for (int64_t next = (int64_t)applied.count; migrations[next].name; next++)
        if (db_script(tx, migrations[next].text, err) < 0
            || db_exec(tx,
                       QUERY("INSERT INTO migrations (number, name) VALUES ($1, $2)", INT(next + 1),
                             TEXT(migrations[next].name)),
                       err)
                   < 0)
            return fail_within(err, "the migration %s failed, and the database is as it was",
                               migrations[next].name);
    return 0;
}

int store_restoring_begin(struct tx *tx, struct error *err)
{
    struct query others = QUERY("SELECT FROM pg_tables WHERE tablename <> 'restoring'"
                                " AND schemaname IN ('public', current_schema()) LIMIT 1");
    int found = db_lock(tx, err) < 0 ? -1 : db_exec(tx, others, err);

    if (found > 0)
        return fail(err, ERROR_CONFLICT,
                    "that database has tables, which are left as they are; give an empty one");
    return found < 0 ? -1 : db_script(tx, "CREATE TABLE IF NOT EXISTS restoring ()", err);
}

int store_restoring_end(struct tx *tx, struct error *err)
{
    return db_script(tx, "DROP TABLE restoring", err);
}

int store_analyze(struct tx *tx, struct error *err)
{
    return db_script(tx, "ANALYZE", err);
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
