#include "store/data_copies.h"

#include "store/orders.h"
#include "store/wants.h"

/* In SQL, a list of struct data_listing: those of the agent $1 for which CONDITION holds. */
#define LISTINGS(condition)                                                                        \
    "(SELECT jsonb_agg(data_listing || jsonb_build_object('id', id, 'tree', result->'tree')"       \
    " ORDER BY id) FROM fetches WHERE data_agent = $1 AND " condition ")"
#define UNANSWERED LISTINGS("result IS NULL")
#define WANTED LISTINGS("id IN " WANTED_FETCHES)

int store_data_orders(struct tx *tx, int64_t agent_id, struct orders *orders, struct error *err)
{
    struct query unsubmitted =
        QUERY("SELECT DISTINCT jsonb_array_elements_text(" JOB_DATA_VERSIONS ")"
              " FROM attempts JOIN jobs j ON j.id = job_id"
              " WHERE agent_id = $1 AND stage = 'assigned' AND handed_over ORDER BY 1",
              INT(agent_id));
    struct texts needed;
    struct query upkeep = QUERY(
        "SELECT NULL AS versions, " UNANSWERED " AS listings, " WANTED " AS supplies,"
        " (SELECT jsonb_agg(tree) FROM data_copies WHERE agent_id = $1 AND unwanted) AS unwanted",
        INT(agent_id));

    if (db_texts(tx, unsubmitted, &needed, err) < 0
        || db_row(tx, upkeep, &data_orders_schema, &orders->data, err) < 0)
        return -1;
    FOR_EACH (reference, needed) {
        struct data_version version;
        int found =
            db_row(tx, QUERY("SELECT * FROM data_details WHERE reference = $1", TEXT(*reference)),
                   &data_version_schema, &version, err);

        if (found < 0)
            return -1;
        if (found)
            LIST_ADD(tx->arena, orders->data.versions, version);
    }
    return 0;
}

struct version_row {
    struct data_version version;
    int64_t tree_id;
};

#define RECORD struct version_row
static const struct schema version_row_schema =
    SCHEMA(RECORD_FIELD(version, data_version_schema), FIELD(tree_id));
#undef RECORD

int store_data_of_job(struct tx *tx, int64_t job_id, const char *reference,
                      struct data_version *version, int64_t *tree_id, struct error *err)
{
    struct query query =
        QUERY("SELECT to_jsonb(d) AS version, d.tree_id FROM data_details d, jobs j"
              " WHERE j.id = $1 AND reference = $2 AND needs->'data' ? reference"
              " AND (shared OR d.user_id = j.user_id)",
              INT(job_id), TEXT(reference));
    struct version_row row;
    int found = db_row(tx, query, &version_row_schema, &row, err);

    if (found <= 0)
        return found < 0 ? -1
                         : fail(err, ERROR_REFUSED, "the data set %.200s is gone, or is not shared",
                                reference);
    *version = row.version;
    *tree_id = row.tree_id;
    return 0;
}

int store_data_listed(struct tx *tx, int64_t agent_id, int64_t fetch_id,
                      const struct data_contents *contents, struct error *err)
{
    struct query answer =
        QUERY("UPDATE fetches SET result = $3 WHERE id = $1 AND data_agent = $2 AND result IS NULL",
              INT(fetch_id), INT(agent_id),
              TEXT(record_write(tx->arena, &data_contents_schema, contents)));
    struct query fill =
        QUERY("UPDATE data_versions SET tree = $2, file = $3, files = $4, bytes = $5"
              " WHERE listing_id = $1",
              INT(fetch_id), TEXT(contents->tree), TEXT(contents->file), INT(contents->files),
              INT(contents->bytes));
    struct query locate = QUERY(
        "UPDATE data_versions SET places = (SELECT jsonb_agg(CASE place WHEN data_listing->'place'"
        "  THEN place || jsonb_build_object('full_path', $2::text) ELSE place END)"
        "  FROM jsonb_array_elements(places) place, fetches WHERE id = $1)"
        " WHERE set_id = (SELECT set_id FROM data_versions WHERE check_id = $1) AND places <> '[]'",
        INT(fetch_id), TEXT(contents->full_path));
    struct query remove =
        QUERY("UPDATE data_versions SET removed = true, used_at = now() WHERE check_id = $1",
              INT(fetch_id));
    int found = db_lock(tx, err) < 0 ? -1 : db_exec(tx, answer, err);

    if (found == 0)
        return fail(err, ERROR_NOT_FOUND, "this agent has no such listing under way");
    if (found < 0 || db_exec(tx, contents->problem ? remove : fill, err) < 0
        || (contents->full_path && db_exec(tx, locate, err) < 0))
        return -1;
    return store_orders_changed(tx, agent_id, err);
}

/* The agent's orders change if a copy is gone, since they may have named it as unwanted. */
int store_data_inventory(struct tx *tx, int64_t agent_id, const struct data_inventory *inventory,
                         struct error *err)
{
    struct query replace = QUERY(
        "WITH now AS (SELECT DISTINCT ON (tree) * FROM jsonb_to_recordset($2::jsonb->'copies')"
        "  AS c (tree text, missing_bytes bigint)),"
        " known AS (INSERT INTO data_copies SELECT $1, tree, missing_bytes FROM now"
        "  ON CONFLICT (agent_id, tree) DO UPDATE SET missing_bytes = excluded.missing_bytes),"
        " gone AS (DELETE FROM data_copies WHERE agent_id = $1"
        "  AND tree NOT IN (SELECT tree FROM now) RETURNING agent_id)"
        " SELECT DISTINCT agent_id FROM gone",
        INT(agent_id), TEXT(record_write(tx->arena, &data_inventory_schema, inventory)));

    if (db_lock(tx, err) < 0 || store_orders_changed_by(tx, replace, err) < 0)
        return -1;
    return inventory->copies.count > 0 ? store_data_copies_review(tx, err) : 0;
}

int store_data_copies_remove(struct tx *tx, int64_t set_id, struct texts clusters, int64_t owner_id,
                             struct error *err)
{
    struct query mark =
        QUERY("WITH marked AS (UPDATE data_copies SET unwanted = true FROM agents a"
              "  WHERE a.id = agent_id AND $2::jsonb ? cluster AND coalesce(owner_id = $3, true)"
              "  AND tree IN (SELECT tree FROM data_versions WHERE set_id = $1) RETURNING agent_id)"
              " SELECT DISTINCT agent_id FROM marked",
              INT(set_id), TEXT(texts_write(tx->arena, clusters)), ID(owner_id));
    struct texts agents;

    if (db_texts(tx, mark, &agents, err) < 0 || store_orders_changed_for(tx, agents, err) < 0)
        return -1;
    return (int)agents.count;
}

/* A copy is of use while its version may be copied to that agent, and either an unfinished job has
 * the version, or the version exists and that agent has no whole copy of a later version. */
int store_data_copies_review(struct tx *tx, struct error *err)
{
    struct query mark = QUERY(
        "WITH marked AS (UPDATE data_copies c SET unwanted = true FROM agents a"
        "  WHERE a.id = agent_id AND NOT unwanted AND NOT EXISTS (SELECT FROM data_details d"
        "   WHERE tree = c.tree AND supply <> 'forbidden'"
        "   AND (\"only\" = '[]' OR \"only\" ? a.cluster)"
        "   AND (d.shared OR a.shared OR user_id = a.owner_id)"
        "   AND (NOT removed AND NOT EXISTS (SELECT FROM data_versions"
        "     JOIN data_copies USING (tree)"
        "     WHERE set_id = d.set_id AND version > d.version AND NOT removed AND agent_id = a.id"
        "     AND missing_bytes = 0) OR reference IN (TABLE needed_data)))"
        "  RETURNING agent_id)"
        " SELECT DISTINCT agent_id FROM marked");

    return store_orders_changed_by(tx, mark, err);
}
