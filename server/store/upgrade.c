#include "store/upgrade.h"

#include "berth/model/gpu.h"
#include "berth/model/shared_spec.h"
#include "store/specs.h"

/* The spec of a job or group, as an older release stored it: perhaps with credentials. */
struct older_spec {
    int64_t lead_id, group_id;
    struct bytes spec;
};

#define RECORD struct older_spec
static const struct schema older_spec_schema = SCHEMA(FIELD(lead_id), FIELD(group_id), FIELD(spec));
#undef RECORD

static int seal_older(struct tx *tx, const struct older_spec *row, struct error *err)
{
    struct arena *arena = tx->arena;
    struct series series;
    struct spec spec;

    if (record_read(arena, &spec_schema, row->spec, &spec, err) < 0
        || !spec_make_shared(arena, &spec, (struct texts){ 0 })
        || series_read(arena, &spec, &series, err) < 0)
        return 0;
    struct query replace =
        QUERY("WITH g AS (UPDATE groups SET spec = $3, name = $5 WHERE id = $2)"
              " UPDATE jobs j SET spec = CASE WHEN $2 IS NULL THEN $3::bytea END,"
              " command = t.command, name = t.name, label = t.label"
              " FROM json_to_recordset($4) AS t " SPEC_ROW
              " WHERE (id = $1 OR group_id = $2) AND coalesce(t.task, 0) = coalesce(j.task, 0)",
              INT(row->lead_id), ID(row->group_id),
              BYTES(bytes_of(record_write(arena, &spec_schema, &spec))),
              TEXT(spec_rows(arena, &series)), TEXT(spec.name));

    return db_exec(tx, replace, err) < 0 ? -1
                                         : store_spec_seal(tx, row->lead_id, row->spec, NULL, err);
}

/* Seals the next specs after the job AFTER, and advances AFTER. Returns 1 if there may be more. */
static int seal_some_older(struct tx *tx, int64_t *after, struct error *err)
{
    struct query next = QUERY(
        "SELECT j.id AS lead_id, group_id, coalesce(j.spec, g.spec) AS spec"
        " FROM jobs j LEFT JOIN groups g ON g.id = group_id"
        " WHERE j.id > $1 AND (j.spec IS NOT NULL OR j.id = g.lead_id) ORDER BY j.id LIMIT 50",
        INT(*after));
    struct {
        LIST_OF(struct older_spec);
    } rows;

    if (db_rows(tx, next, &older_spec_schema, &rows, err) < 0)
        return -1;
    FOR_EACH (row, rows) {
        if (seal_older(tx, row, err) < 0)
            return -1;
        *after = row->lead_id;
    }
    return rows.count > 0;
}

/* Seals the specs that an older release stored with credentials. 018-credentials.sql leaves a
 * setting that asks for this, since sealing needs the server's key. */
static int seal_older_specs(struct tx *tx, struct error *err)
{
    int more = db_exec(tx, QUERY("DELETE FROM settings WHERE name = 'specs_to_seal'"), err);

    for (int64_t after = 0; more > 0;) {
        struct arena scratch = { 0 };
        struct tx part = tx_in_arena(tx, &scratch);

        more = seal_some_older(&part, &after, err);
        arena_free(&scratch);
    }
    return more;
}

/* A rate that was set before the catalogue knew its GPU model gets the catalogue's name for the
 * model, unless a rate of that name exists. */
static int respell_rates(struct tx *tx, struct error *err)
{
    struct texts names;

    if (db_texts(tx, QUERY("SELECT DISTINCT gpu FROM rates ORDER BY gpu"), &names, err) < 0)
        return -1;
    FOR_EACH (name, names) {
        const char *model = gpu_model_name(tx->arena, *name);
        struct query rename = QUERY("UPDATE rates r SET gpu = $2 WHERE gpu = $1 AND NOT EXISTS"
                                    " (SELECT FROM rates WHERE cluster = r.cluster AND gpu = $2)",
                                    TEXT(*name), TEXT(model));

        if (!text_equal(model, *name) && db_exec(tx, rename, err) < 0)
            return -1;
    }
    return 0;
}

int store_upgrade(struct tx *tx, struct error *err)
{
    return seal_older_specs(tx, err) < 0 ? -1 : respell_rates(tx, err);
}
