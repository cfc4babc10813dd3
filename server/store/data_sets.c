/* A set's versions are rows of data_versions, which the view data_details joins with their set and
 * their source. Removing a version only marks its row. store_data_tidy() deletes the row once no
 * unfinished job names the version. Whoever adds or removes a version holds the lock. */
#include "store/data_sets.h"

#include "store/data_copies.h"
#include "store/orders.h"
#include "store/retention.h"

/* In SQL, whether the member $1 sees the version "d". */
#define IS_VISIBLE "(d.shared OR d.user_id = $1)"

static const char *const state_names[] = { "there", "removed", "gone", "unknown", NULL };

#define RECORD struct data_copy
static const struct schema copy_schema = SCHEMA(FIELD(agent_id), FIELD(missing_bytes));
#undef RECORD

#define RECORD struct data_need
static const struct schema need_schema =
    SCHEMA(FIELD(reference), ENUM_FIELD(state, state_names),
           RECORD_FIELD(version, data_version_schema), LIST_FIELD(copies, copy_schema));
#undef RECORD

#define RECORD struct data_set
static const struct schema set_schema =
    SCHEMA(FIELD(id), FIELD(user_id), FIELD(name), FIELD(shared), FIELD(last_version),
           RECORD_FIELD(newest, data_version_schema), FIELD(others));
#undef RECORD

/* A version whose place was not found is removed. It is still shown to whoever asks for it by its
 * number, so that they can read the problem. */
int store_data_views(struct tx *tx, int64_t viewer_id, int64_t user_id, struct data_reference which,
                     struct data_views *views, struct error *err)
{
    struct query query = QUERY(
        "SELECT name, owner, reference, version, files, bytes, shared, \"only\", d.created_at,"
        " CASE WHEN NOT is_newest THEN old_until END AS kept_until, places,"
        " (SELECT jsonb_agg(c ORDER BY cluster) FROM (SELECT cluster,"
        "   min(coalesce(missing_bytes, d.bytes)) AS missing_bytes FROM data_copies"
        "   JOIN agents a ON a.id = agent_id WHERE tree = d.tree AND NOT unwanted AND NOT revoked"
        "   AND (d.user_id = $2 OR owner_id = $2 OR a.shared) GROUP BY cluster) c) AS copies,"
        " supply <> 'forbidden' AS may_copy, removed AS is_removed,"
        " k.id IS NOT NULL AND k.result IS NULL AS is_unchecked,"
        " coalesce(k.result->>'problem', problem) AS problem"
        " FROM data_details d LEFT JOIN fetches k ON k.id = check_id WHERE " IS_VISIBLE
        " AND (NOT removed OR version = $5 AND k.result->>'problem' IS NOT NULL)"
        " AND coalesce(name = $4, is_newest) AND coalesce(owner = $3, true)"
        " AND coalesce(version = $5, true)"
        " UNION ALL SELECT named, NULL, named, NULL, NULL, NULL, false, NULL, NULL, NULL,"
        " jsonb_agg(DISTINCT jsonb_build_object('cluster', cluster)),"
        " NULL, false, false, false, NULL"
        " FROM agents a JOIN users u ON u.id = $2 AND agent_serves(a, u),"
        " jsonb_array_elements_text(survey->'data') named"
        " WHERE coalesce(named = $4, true) AND $3::text IS NULL AND $5::bigint IS NULL"
        " GROUP BY named ORDER BY name, owner, version DESC LIMIT $6",
        INT(viewer_id), INT(user_id), TEXT(which.owner), TEXT(which.name), ID(which.version),
        INT(LIMIT_PAGE));

    return db_rows(tx, query, &data_view_schema, views, err);
}

int store_data_resolve(struct tx *tx, int64_t viewer_id, struct data_reference reference,
                       struct texts *versions, struct error *err)
{
    struct query query = QUERY(
        "WITH found AS (SELECT DISTINCT ON (user_id) user_id, reference AS newest"
        "  FROM data_sets d JOIN data_versions ON set_id = d.id WHERE name = $3 AND " IS_VISIBLE
        "  AND NOT removed AND coalesce(split_part(reference, '/', 1) = $2, true)"
        "  ORDER BY user_id, version DESC)"
        " SELECT newest FROM found WHERE user_id = $1"
        " OR NOT EXISTS (SELECT FROM found WHERE user_id = $1)"
        "  AND NOT ($4 AND EXISTS (SELECT FROM agents a JOIN users u ON u.id = $1"
        "   WHERE agent_serves(a, u) AND survey->'data' ? $3)) ORDER BY newest",
        INT(viewer_id), TEXT(reference.owner), TEXT(reference.name),
        BOOL(!reference.owner && !reference.version));

    return db_texts(tx, query, versions, err);
}

/* A whole copy of another version of a pushed set counts too, since a new copy takes its unchanged
 * files from there. */
static int load_need(struct tx *tx, int64_t user_id, const char *reference, struct data_need *need,
                     struct error *err)
{
    struct query query = QUERY(
        "SELECT reference, to_jsonb(d) AS version,"
        " CASE WHEN removed THEN 'removed' ELSE 'there' END AS state,"
        " (SELECT jsonb_agg(c) FROM (SELECT agent_id, coalesce(missing_bytes"
        "   + CASE WHEN tree = d.tree THEN 0 ELSE abs(d.pushed_bytes - pushed_bytes) END, d.bytes)"
        "   AS missing_bytes FROM data_versions JOIN data_copies USING (tree)"
        "   WHERE set_id = d.set_id AND (tree = d.tree OR missing_bytes = 0)) c) AS copies"
        " FROM data_details d WHERE reference = $2 AND " IS_VISIBLE,
        INT(user_id), TEXT(reference));
    struct query existed =
        QUERY("SELECT FROM data_sets d JOIN users u ON u.id = user_id WHERE " IS_VISIBLE
              " AND u.name || '/' || d.name = split_part($2, ':', 1)"
              " AND split_part($2, ':', 2)::bigint <= last_version",
              INT(user_id), TEXT(reference));
    int found = db_row(tx, query, &need_schema, need, err);

    if (found != 0)
        return MIN(found, 0);
    found = db_exec(tx, existed, err);
    *need = (struct data_need){ reference, found ? DATA_GONE : DATA_UNKNOWN };
    return MIN(found, 0);
}

/* One version at a time: for a list, PostgreSQL would plan the query anew each time, which takes
 * ten times as long as to run it. */
int store_data_needs(struct tx *tx, struct job_set *set, struct error *err)
{
    struct texts versions = data_versions_among(tx->arena, set->needs.data);

    set->data.count = 0;
    FOR_EACH (reference, versions) {
        struct data_need need;

        if (load_need(tx, set->user_id, *reference, &need, err) < 0)
            return -1;
        LIST_ADD(tx->arena, set->data, need);
    }
    return 0;
}

/* Many submissions may use a version at once, so its row is written at most once an hour. The row
 * is locked, so that store_data_tidy() cannot delete the version before the job is committed. */
int store_data_use(struct tx *tx, struct texts references, struct error *err)
{
    struct texts versions = data_versions_among(tx->arena, references);
    struct query use =
        QUERY("WITH kept AS (SELECT reference FROM data_versions"
              "  WHERE reference = ANY (string_to_array($1, ',')) FOR KEY SHARE),"
              " touched AS (UPDATE data_versions SET used_at = now() WHERE reference IN"
              "  (SELECT reference FROM data_versions WHERE reference IN (TABLE kept)"
              "   AND used_at < now() - interval '1 hour' FOR NO KEY UPDATE SKIP LOCKED))"
              " SELECT count(*) FROM kept",
              TEXT(texts_join(tx->arena, versions, ",")));

    return versions.count > 0 ? db_queue(tx, use, err) : 0;
}

int store_data_set(struct tx *tx, const char *owner, const char *name, struct data_set *set,
                   struct error *err)
{
    struct query query = QUERY(
        "SELECT s.id, u.id AS user_id, $2::text AS name, shared, last_version,"
        " (SELECT to_jsonb(d) FROM data_details d WHERE set_id = s.id AND is_newest) AS newest,"
        " (SELECT count(*) FROM data_sets o WHERE user_id = u.id AND name <> $2 AND EXISTS"
        "  (SELECT FROM data_versions WHERE set_id = o.id AND NOT removed)) AS others"
        " FROM users u LEFT JOIN data_sets s ON user_id = u.id AND s.name = $2"
        " WHERE u.name = $1",
        TEXT(owner), TEXT(name));
    int found = db_row(tx, query, &set_schema, set, err);

    return found == 0
               ? fail(err, ERROR_NOT_FOUND, "there is no member %s; see `berth user ls`", owner)
               : MIN(found, 0);
}

/* Takes the set's next number. The version that was the newest can expire from now on. A name that
 * is used again after `rm` is not shared, whatever it was before. */
static int begin_version(struct tx *tx, struct data_set *set, struct error *err)
{
    struct query begin =
        QUERY("WITH aging AS (UPDATE data_versions SET used_at = now() WHERE reference = $3)"
              " INSERT INTO data_sets AS s (user_id, name, last_version) VALUES ($1, $2, 1)"
              " ON CONFLICT (name, user_id) DO UPDATE SET last_version = s.last_version + 1,"
              " shared = s.shared AND $3::text IS NOT NULL RETURNING id",
              INT(set->user_id), TEXT(set->name), TEXT(set->newest.reference));

    set->last_version++;
    return db_int(tx, begin, &set->id, err);
}

int store_data_push(struct tx *tx, struct data_set *set, const char *reference,
                    const struct data_change *change, int64_t tree_id, struct error *err)
{
    if (!text_equal(reference, set->newest.reference) && begin_version(tx, set, err) < 0)
        return -1;

    struct query push = QUERY(
        "WITH before AS (SELECT pushed_bytes, pieces FROM data_versions"
        "  JOIN trees t ON t.id = tree_id WHERE reference = $8)"
        " INSERT INTO data_versions AS v (reference, set_id, version, tree, file, files, bytes,"
        "  pushed_bytes, tree_id, signer, signature)"
        " SELECT $1, $2, $3, digest, $5, $9, bytes, coalesce((SELECT pushed_bytes FROM before), 0)"
        "  + (SELECT coalesce(sum(size), 0) FROM pieces WHERE id IN"
        "   (SELECT unnest(t.pieces) EXCEPT SELECT unnest(pieces) FROM before)), id, $6, $7"
        " FROM trees t WHERE id = $4 ON CONFLICT (reference) DO UPDATE"
        " SET signer = coalesce($6, v.signer), signature = coalesce($7, v.signature)",
        TEXT(reference), INT(set->id), INT(set->last_version), INT(tree_id), TEXT(change->file),
        TEXT(change->signer), TEXT(change->signature), TEXT(set->newest.reference),
        INT(change->files));

    return db_exec(tx, push, err);
}

/* The new version keeps the places on other clusters. It is copied from the new place if that may
 * be copied, and else from where the version before was. */
static int add_version(struct tx *tx, const struct data_set *set, const char *reference,
                       const struct data_place *place, int64_t agent_id, struct error *err)
{
    struct arena *arena = tx->arena;
    struct data_places places = { 0 };

    FOR_EACH (other, set->newest.places)
        if (!text_equal(other->cluster, place->cluster))
            LIST_ADD(arena, places, *other);
    LIST_ADD(arena, places, *place);

    struct query add = QUERY(
        "WITH asked AS (INSERT INTO fetches (kind, patterns, data_agent, data_listing)"
        "  VALUES ('data', '[]', $5, jsonb_build_object('reference', $1::text, 'place', $6::jsonb))"
        "  RETURNING id)"
        " INSERT INTO data_versions (reference, set_id, version, places, check_id, listing_id,"
        "  tree, file, files, bytes)"
        " SELECT $1, $2, $3, $4, id, CASE WHEN $7 THEN id ELSE listing_id END,"
        "  tree, file, files, bytes FROM asked"
        " LEFT JOIN data_versions ON reference = $8 AND NOT $7 AND listing_id IS NOT NULL",
        TEXT(reference), INT(set->id), INT(set->last_version),
        TEXT(list_write(arena, &data_place_schema, &places)), INT(agent_id),
        TEXT(record_write(arena, &data_place_schema, place)), BOOL(place->may_copy),
        TEXT(set->newest.reference));

    return db_exec(tx, add, err);
}

/* To add a place without --copy also ends the copying of earlier versions from that cluster. */
int store_data_add(struct tx *tx, struct data_set *set, const char *reference,
                   const struct data_place *place, int64_t agent_id, struct error *err)
{
    struct query forbid = QUERY("UPDATE data_versions SET listing_id = NULL WHERE reference IN"
                                " (SELECT reference FROM data_details"
                                "  WHERE set_id = $1 AND source = $2)",
                                INT(set->id), TEXT(place->cluster));

    if ((!place->may_copy && db_exec(tx, forbid, err) < 0) || begin_version(tx, set, err) < 0
        || add_version(tx, set, reference, place, agent_id, err) < 0)
        return -1;
    return store_orders_changed(tx, agent_id, err);
}

int store_data_rules(struct tx *tx, int64_t set_id, const struct data_rules *rules,
                     struct error *err)
{
    const char *only = rules->only.count == 0                 ? NULL
                       : texts_have(rules->only, ANY_CLUSTER) ? "[]"
                                                              : texts_write(tx->arena, rules->only);

    return db_exec(tx,
                   QUERY("UPDATE data_sets SET shared = (shared OR $2) AND NOT $3,"
                         " clusters = coalesce($4, clusters) WHERE id = $1",
                         INT(set_id), BOOL(rules->share), BOOL(rules->unshare), TEXT(only)),
                   err);
}

int store_data_remove(struct tx *tx, int64_t set_id, const struct data_removal *removal,
                      struct error *err)
{
    struct query remove =
        QUERY("UPDATE data_versions SET removed = true WHERE reference IN"
              " (SELECT reference FROM data_details WHERE set_id = $1 AND NOT removed"
              "  AND coalesce(version = $2, true) AND NOT ($3 AND is_newest))",
              INT(set_id), ID(removal->version), BOOL(removal->old));

    return db_exec(tx, remove, err);
}

/* The versions are locked first, so that the next statement sees any job that was being submitted
 * with one of them. A version whose place was not found stays for an hour, to say why. */
static int delete_removed(struct tx *tx, struct error *err)
{
    struct query lock = QUERY(
        "SELECT reference FROM data_versions WHERE removed AND NOT (used_at > now() - interval '1h'"
        " AND EXISTS (SELECT FROM fetches WHERE id = check_id AND result->>'problem' IS NOT NULL))"
        " FOR UPDATE SKIP LOCKED");
    struct stored_files files = { 0 };
    struct texts removed;

    if (db_texts(tx, lock, &removed, err) < 0)
        return -1;

    struct query delete = QUERY(
        "WITH gone AS (DELETE FROM data_versions WHERE reference = ANY (string_to_array($1, ','))"
        "  AND reference NOT IN (TABLE needed_data) RETURNING tree_id)"
        " SELECT id FROM trees WHERE id IN (TABLE gone) ORDER BY id FOR UPDATE",
        TEXT(texts_join(tx->arena, removed, ",")));

    if (removed.count > 0 && db_texts(tx, delete, &files.trees, err) < 0)
        return -1;
    return files.trees.count > 0 ? store_files_delete_unused(tx, &files, err) : 0;
}

int store_data_tidy(struct tx *tx, struct error *err)
{
    struct query expire = QUERY("UPDATE data_versions SET removed = true WHERE reference IN"
                                " (SELECT reference FROM data_details"
                                "  WHERE NOT removed AND old_until < now() AND NOT is_newest)");

    if (db_lock(tx, err) < 0 || db_exec(tx, expire, err) < 0 || delete_removed(tx, err) < 0)
        return -1;
    return store_data_copies_review(tx, err);
}
