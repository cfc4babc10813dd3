#include "store/specs.h"

#include "berth/base/limits.h"
#include "berth/base/utf8.h"
#include "store/blobs.h"
#include "store/jobs.h"
#include "store/vault.h"

struct spec_row {
    int64_t lead_id;
    struct bytes spec;
    const char *sealed;
};

#define RECORD struct spec_row
static const struct schema row_schema = SCHEMA(FIELD(lead_id), FIELD(spec), FIELD(sealed));
#undef RECORD

/* The start of the command line, with a task's values. */
static const char *command_of(struct arena *arena, const struct series *series, const char *line,
                              int64_t task_index)
{
    return utf8_cut(arena, series_fill(arena, series, task_index, line), LIMIT_LINE);
}

const char *spec_rows(struct arena *arena, const struct series *series)
{
    const struct spec *spec = series->spec;
    const char *words = text_format(arena, "%s %s", text_or(spec->script_path, ""),
                                    texts_join(arena, spec->argv, " "));
    const char *line = utf8_cut(arena, text_trim(arena, words), 2 * (size_t)LIMIT_LINE);
    json_t *rows = json_keep(arena, json_array());

    FOR_EACH (index, series->task_indices) {
        const char *name = series_fill(arena, series, *index, spec->name);

        json_array_append_new(rows, json_pack("{sI ss ss ss}", "task", (json_int_t)*index, "name",
                                              utf8_cut(arena, name, LIMIT_JOB_NAME), "label",
                                              series_label(arena, series, *index), "command",
                                              command_of(arena, series, line, *index)));
    }
    if (series->task_indices.count == 0)
        json_array_append_new(rows, json_pack("{ss ss}", "name", spec->name, "command",
                                              command_of(arena, series, line, 0)));
    return json_write(arena, rows, JSON_COMPACT);
}

int store_spec_seal(struct tx *tx, int64_t lead_id, struct bytes sent, const char *archive,
                    struct error *err)
{
    const char *sealed;

    if (vault_encrypt(tx, VAULT_SPEC, lead_id, sent, &sealed, err) < 0)
        return -1;
    return db_exec(
        tx,
        QUERY("INSERT INTO sealed_specs SELECT id, user_id, $2, $3 FROM jobs WHERE id = $1",
              INT(lead_id), TEXT(sealed), TEXT(blob_of_archive(tx->arena, archive))),
        err);
}

/* For a sealed spec whose key is lost. Agents refuse a spec that is marked as masked, so the job
 * cannot run without its credentials. */
static int mark_masked(struct arena *arena, struct stored_spec *spec, struct error *err)
{
    struct spec lost;

    if (record_read(arena, &spec_schema, spec->shared, &lost, err) < 0)
        return -1;
    lost.masked = true;
    spec->exact = bytes_of(record_write(arena, &spec_schema, &lost));
    return 0;
}

int store_spec(struct tx *tx, struct reference of, struct stored_spec *spec, struct error *err)
{
    struct query query =
        QUERY("SELECT s.job_id AS lead_id, coalesce(j.spec, g.spec) AS spec, data AS sealed"
              " FROM jobs j LEFT JOIN groups g ON g.id = group_id"
              " LEFT JOIN sealed_specs s ON s.job_id = coalesce(g.lead_id, j.id)"
              " WHERE j.id = coalesce($1, (SELECT lead_id FROM groups WHERE id = $2))",
              ID(of.job), ID(of.group));
    struct spec_row row;
    int found = db_row(tx, query, &row_schema, &row, err);

    if (found == 0)
        return store_reference_unknown(of, err);
    if (found < 0)
        return -1;
    /* The kind of error is that of a private job, so that `berth show` still shows the rest. */
    if (row.spec.size == 0)
        return fail(err, ERROR_FORBIDDEN,
                    "the server was restored from a backup that is older than this job, and does "
                    "not have its script; submit it anew to run it again");
    *spec = (struct stored_spec){ row.spec, row.spec, row.sealed };
    if (!row.sealed)
        return 0;
    const char *exact = vault_decrypt(tx, VAULT_SPEC, row.lead_id, row.sealed);

    if (!exact)
        return mark_masked(tx->arena, spec, err);
    spec->exact = bytes_of(exact);
    return 0;
}
