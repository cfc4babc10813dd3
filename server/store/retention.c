#include "store/retention.h"

#include "store/blobs.h"
#include "store/specs.h"

#define PASSING_LIFETIME "1 day"
#define RECEIPT_LIFETIME "30 days"

/* The ids of the job $1, or of the tasks of the group $2. */
#define CHOSEN "(SELECT id FROM jobs WHERE id = $1 OR group_id = $2)"

static int expire_lasting(struct tx *tx, int64_t files_s, int64_t logs_s, struct error *err)
{
    struct query expire = QUERY(
        "WITH unfinished AS MATERIALIZED"
        "  (SELECT id, group_id, snapshot FROM jobs WHERE ended_at IS NULL),"
        " in_use AS MATERIALIZED (SELECT snapshot AS key FROM unfinished"
        "  UNION SELECT archive FROM unfinished j LEFT JOIN groups g ON g.id = group_id"
        "   JOIN sealed_specs ON job_id = coalesce(lead_id, j.id)"
        "  UNION SELECT " SEAT_LOG " FROM seats s JOIN unfinished ON id = job_id),"
        " gone AS (DELETE FROM blobs WHERE key IN (SELECT key FROM blobs b WHERE lasting"
        "  AND used_at < now()"
        "   - interval '1 second' * CASE WHEN key LIKE 'log/%' THEN $2::bigint ELSE $1::bigint END"
        "  AND NOT EXISTS (SELECT FROM in_use WHERE key = b.key) AND NOT EXISTS"
        "   (SELECT FROM attempts WHERE token = substr(key, 5, 16) AND stage <> 'ended')"
        "  LIMIT 20 FOR UPDATE OF b SKIP LOCKED) RETURNING key),"
        " noted AS (UPDATE jobs SET log_deleted_at = now() FROM gone JOIN seats s"
        "  ON s.attempt = substr(key, 5, 16) AND key = " SEAT_LOG " WHERE id = s.job_id)"
        " TABLE gone",
        ID(files_s), ID(logs_s));

    return files_s || logs_s ? db_exec(tx, expire, err) : 0;
}

int store_expire(struct tx *tx, int64_t files_s, int64_t logs_s, struct error *err)
{
    const struct query due[] = {
        QUERY("DELETE FROM blobs WHERE key IN (SELECT key FROM blobs WHERE NOT lasting"
              " AND used_at < now() - interval '" PASSING_LIFETIME
              "' LIMIT 20 FOR UPDATE SKIP LOCKED)"),
        QUERY("DELETE FROM receipts WHERE ctid = ANY (ARRAY(SELECT ctid FROM receipts"
              " WHERE created_at < now() - interval '" RECEIPT_LIFETIME
              "' LIMIT 10000 FOR UPDATE SKIP LOCKED))"),
    };
    int total = expire_lasting(tx, files_s, logs_s, err);

    for (size_t i = 0; i < COUNT(due) && total >= 0; i++) {
        int deleted = db_exec(tx, due[i], err);

        total = deleted < 0 ? -1 : total + deleted;
    }
    return total;
}

/* A locked blob is in use just now. To wait for it, under the one lock, could deadlock. */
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

/* Locks them, so that the next statements see any job that is being submitted with one. */
static int list_blobs(struct tx *tx, struct reference what, struct texts *keys, struct error *err)
{
    struct query query = QUERY(
        "WITH seated AS (SELECT * FROM seats WHERE job_id IN " CHOSEN ")"
        " SELECT key FROM blobs WHERE key = ANY (ARRAY("
        "  SELECT snapshot FROM jobs WHERE id IN " CHOSEN
        "  UNION SELECT archive FROM sealed_specs WHERE job_id IN " CHOSEN
        "  UNION SELECT " SEAT_LOG " FROM seated s"
        "  UNION SELECT unnest(ARRAY[archive, credential_archive]) FROM fetches f JOIN seated s"
        "   ON (f.attempt, f.seat) = (s.attempt, s.number))) ORDER BY key FOR UPDATE",
        ID(what.job), ID(what.group));

    return db_texts(tx, query, keys, err);
}

/* A sentence may quote the script or the log, so only a cause's code or an exit status stays. */
static int erase_rows(struct tx *tx, struct reference what, struct error *err)
{
    struct query erase = QUERY(
        "WITH seated AS (SELECT * FROM seats WHERE job_id IN " CHOSEN "),"
        " f AS (DELETE FROM fetches f USING seated s"
        "  WHERE (f.attempt, f.seat) = (s.attempt, s.number)),"
        " t AS (UPDATE attempts SET reason = NULL, children = '[]' WHERE job_id IN " CHOSEN "),"
        " s AS (DELETE FROM sealed_specs WHERE job_id IN " CHOSEN "),"
        " n AS (UPDATE signatures SET signature = '{}' WHERE job_id IN " CHOSEN "),"
        " g AS (UPDATE groups SET spec = NULL, reason = NULL WHERE id = $2)"
        " UPDATE jobs SET purged_at = coalesce(purged_at, now()), spec = NULL, snapshot = NULL,"
        " command = NULL, label = NULL, chdir = NULL, patterns = '[]', detail = NULL,"
        " advice = NULL,"
        " reason = substring(reason FROM '^[a-z_]+$|^exit status [0-9]+$') WHERE id IN " CHOSEN,
        ID(what.job), ID(what.group));

    return db_exec(tx, erase, err);
}

int store_purge(struct tx *tx, struct reference what, struct error *err)
{
    struct texts keys;

    if (db_lock(tx, err) < 0 || list_blobs(tx, what, &keys, err) < 0
        || erase_rows(tx, what, err) < 0)
        return -1;
    struct query unused =
        QUERY("DELETE FROM blobs WHERE key = ANY (string_to_array($1, ' '))"
              " AND NOT EXISTS (SELECT FROM jobs WHERE snapshot = key)"
              " AND NOT EXISTS (SELECT FROM sealed_specs WHERE archive = key)"
              " AND NOT EXISTS (SELECT FROM fetches WHERE archive = key)"
              " AND NOT EXISTS (SELECT FROM fetches WHERE credential_archive = key)",
              TEXT(texts_join(tx->arena, keys, " ")));

    return db_exec(tx, unused, err);
}
