#include "store/retention.h"

#include "store/blobs.h"
#include "store/pieces.h"
#include "store/specs.h"

#define TEMPORARY_LIFETIME "1 day"
#define RECEIPT_LIFETIME "30 days"

/* In SQL, whether no version of a data set has the tree "t". */
#define IS_NO_DATA_SET "NOT EXISTS (SELECT FROM data_versions WHERE tree_id = t.id)"

int store_blobs_expire(struct tx *tx, int64_t files_s, int64_t logs_s, struct texts *keys,
                       struct error *err)
{
    struct query expire =
        QUERY("WITH unfinished AS MATERIALIZED"
              "  (SELECT id, group_id, snapshot FROM jobs WHERE ended_at IS NULL),"
              " in_use AS MATERIALIZED (SELECT snapshot AS key FROM unfinished"
              "  UNION SELECT archive FROM unfinished j LEFT JOIN groups g ON g.id = group_id"
              "   JOIN sealed_specs ON job_id = coalesce(lead_id, j.id)"
              "  UNION SELECT " SEAT_LOG " FROM seats s JOIN unfinished ON id = job_id)"
              " DELETE FROM blobs WHERE key IN (SELECT key FROM blobs b WHERE lasting"
              "  AND used_at < now() - interval '1 second'"
              "   * CASE WHEN key LIKE 'log/%' THEN $2::bigint ELSE $1::bigint END"
              "  AND NOT EXISTS (SELECT FROM in_use WHERE key = b.key) AND NOT EXISTS"
              "   (SELECT FROM attempts WHERE attempt_id = substr(key, 5, 16) AND stage <> 'ended')"
              "  LIMIT 20 FOR UPDATE OF b SKIP LOCKED) RETURNING key",
              ID(files_s), ID(logs_s));

    *keys = (struct texts){ 0 };
    return files_s || logs_s ? db_texts(tx, expire, keys, err) : 0;
}

int store_expire(struct tx *tx, int64_t files_s, struct error *err)
{
    const struct query due[] = {
        /* Trees that no job came for, or whose jobs ended more than FILES_S ago. */
        QUERY("DELETE FROM trees WHERE id IN (SELECT id FROM trees t WHERE (NOT lasting"
              " AND used_at < now() - interval '" TEMPORARY_LIFETIME "'"
              " OR used_at < now() - interval '1 second' * $1::bigint AND lasting AND NOT EXISTS"
              "  (SELECT FROM jobs WHERE tree_id = t.id AND coalesce(ended_at, 'infinity')"
              "   > now() - interval '1 second' * $1::bigint)) AND " IS_NO_DATA_SET
              " LIMIT 20 FOR UPDATE SKIP LOCKED)",
              ID(files_s)),
        /* Lists that no unfinished job or data set has, and old answered fetches without files. */
        QUERY("DELETE FROM fetches WHERE id IN (SELECT id FROM fetches f WHERE kind <> 'results'"
              " AND CASE kind WHEN 'outputs'"
              " THEN NOT EXISTS (SELECT FROM jobs WHERE id = for_job AND ended_at IS NULL)"
              "  AND NOT EXISTS (SELECT FROM jobs WHERE group_id = for_group AND ended_at IS NULL)"
              " WHEN 'data' THEN NOT EXISTS (SELECT FROM data_versions WHERE check_id = f.id)"
              "  AND NOT EXISTS (SELECT FROM data_versions WHERE listing_id = f.id)"
              " ELSE result IS NOT NULL AND tree_id IS NULL"
              "  AND created_at < now() - interval '" TEMPORARY_LIFETIME "' END"
              " LIMIT 1000 FOR UPDATE SKIP LOCKED)"),
        /* Pieces that an agent wanted for an attempt that has ended. */
        QUERY("DELETE FROM wants w USING fetches f WHERE f.id = fetch_id AND NOT EXISTS"
              " (SELECT FROM attempts t JOIN jobs j ON j.id = job_id WHERE agent_id = w.agent_id"
              "  AND stage <> 'ended' AND (j.id = for_job OR j.group_id = for_group"
              "   OR f.kind = 'data' AND stage = 'assigned' AND needs ? 'data'))"),
        /* Pieces on their way between clusters that no agent wants any more. */
        QUERY("DELETE FROM pieces WHERE id IN (SELECT p.id FROM pieces p JOIN fetches f"
              " ON f.id = fetch_id AND kind IN ('outputs', 'data')"
              " WHERE NOT EXISTS (SELECT FROM wants w"
              "  WHERE (w.fetch_id, w.digest) = (f.id, p.digest))"
              " LIMIT 1000 FOR UPDATE OF p SKIP LOCKED)"),
        QUERY("DELETE FROM blobs WHERE key IN (SELECT key FROM blobs WHERE NOT lasting"
              " AND used_at < now() - interval '" TEMPORARY_LIFETIME "'"
              " LIMIT 20 FOR UPDATE SKIP LOCKED)"),
        QUERY("DELETE FROM receipts WHERE ctid = ANY (ARRAY(SELECT ctid FROM receipts"
              " WHERE created_at < now() - interval '" RECEIPT_LIFETIME "'"
              " LIMIT 10000 FOR UPDATE SKIP LOCKED))"),
    };
    int total = 0;

    for (size_t i = 0; i < COUNT(due) && total >= 0; i++) {
        int deleted = db_exec(tx, due[i], err);

        total = deleted < 0 ? -1 : total + deleted;
    }

    int swept = total < 0 ? -1 : store_pieces_sweep(tx, err);

    return swept < 0 ? -1 : total + swept;
}

/* Skips a blob that another transaction has locked: that blob is in use just now, and waiting for
 * it under the lock could deadlock. */
int store_job_files_touch(struct tx *tx, int64_t job_id, struct error *err)
{
    struct query touch =
        QUERY("UPDATE blobs SET used_at = now() WHERE key IN (SELECT key FROM blobs"
              " WHERE key = ANY (ARRAY(SELECT snapshot FROM jobs WHERE id = $1"
              "  UNION ALL SELECT archive FROM sealed_specs WHERE job_id = " LEAD_OF_JOB
              "  UNION ALL SELECT " SEAT_LOG " FROM seats s WHERE job_id = $1))"
              " FOR NO KEY UPDATE SKIP LOCKED)",
              INT(job_id));

    return db_queue(tx, touch, err);
}

int store_files_lock(struct tx *tx, struct chosen_jobs jobs, bool with_logs,
                     struct stored_files *files, struct error *err)
{
    struct query blobs =
        QUERY("WITH seated AS (SELECT * FROM seats WHERE job_id IN " CHOSEN ")"
              " SELECT key FROM blobs WHERE key = ANY (ARRAY("
              "  SELECT snapshot FROM jobs WHERE id IN " CHOSEN
              "  UNION SELECT archive FROM sealed_specs WHERE job_id IN " CHOSEN
              "  UNION SELECT " SEAT_LOG " FROM seated s WHERE $3"
              "  UNION SELECT unnest(ARRAY[archive, credential_archive, packed]) FROM fetches f"
              "   JOIN seated s ON (f.attempt, f.seat) = (s.attempt, s.number)))"
              " ORDER BY key FOR UPDATE",
              TEXT(jobs.ids), ID(jobs.group), BOOL(with_logs));
    struct query trees = QUERY(
        "SELECT id FROM trees WHERE id = ANY (ARRAY(SELECT tree_id FROM jobs WHERE id IN " CHOSEN
        "  UNION SELECT tree_id FROM fetches f JOIN seats s"
        "  ON (f.attempt, f.seat) = (s.attempt, s.number)"
        "  WHERE job_id IN " CHOSEN ")) ORDER BY id FOR UPDATE",
        TEXT(jobs.ids), ID(jobs.group));

    return db_lock(tx, err) < 0 || db_texts(tx, blobs, &files->blobs, err) < 0
               ? -1
               : db_texts(tx, trees, &files->trees, err);
}

int store_files_delete_unused(struct tx *tx, const struct stored_files *files, struct error *err)
{
    struct query blobs =
        QUERY("DELETE FROM blobs WHERE key = ANY (string_to_array($1, ' '))"
              " AND NOT EXISTS (SELECT FROM jobs WHERE snapshot = key)"
              " AND NOT EXISTS (SELECT FROM sealed_specs WHERE archive = key)"
              " AND NOT EXISTS (SELECT FROM fetches WHERE archive = key)"
              " AND NOT EXISTS (SELECT FROM fetches WHERE credential_archive = key)",
              TEXT(texts_join(tx->arena, files->blobs, " ")));
    struct query trees =
        QUERY("DELETE FROM trees t WHERE id = ANY (string_to_array($1, ' ')::bigint[])"
              " AND NOT EXISTS (SELECT FROM jobs WHERE tree_id = t.id)"
              " AND NOT EXISTS (SELECT FROM fetches WHERE tree_id = t.id) AND " IS_NO_DATA_SET,
              TEXT(texts_join(tx->arena, files->trees, " ")));
    int swept = db_exec(tx, blobs, err) < 0 || db_exec(tx, trees, err) < 0 ? -1 : 1;

    while (swept > 0)
        swept = store_pieces_sweep(tx, err);
    return swept;
}
