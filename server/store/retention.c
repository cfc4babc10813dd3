#include "store/retention.h"

#include "store/blobs.h"
#include "store/pieces.h"
#include "store/specs.h"

#define PASSING_LIFETIME "1 day"
#define RECEIPT_LIFETIME "30 days"

/* The ids of the jobs $1, and of the tasks of the group $2. */
#define CHOSEN "(SELECT id FROM jobs WHERE id = ANY ($1) OR group_id = $2)"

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
        "   (SELECT FROM attempts WHERE attempt_id = substr(key, 5, 16) AND stage <> 'ended')"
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
        QUERY("DELETE FROM trees WHERE id IN (SELECT id FROM trees t WHERE (NOT lasting"
              " AND used_at < now() - interval '" PASSING_LIFETIME "'"
              " OR used_at < now() - interval '1 second' * $1::bigint AND lasting AND NOT EXISTS"
              "  (SELECT FROM jobs WHERE tree_id = t.id AND coalesce(ended_at, 'infinity')"
              "   > now() - interval '1 second' * $1::bigint)) LIMIT 20 FOR UPDATE SKIP LOCKED)",
              ID(files_s)),
        QUERY("DELETE FROM fetches WHERE id IN (SELECT id FROM fetches WHERE kind <> 'results'"
              " AND CASE kind WHEN 'outputs'"
              " THEN NOT EXISTS (SELECT FROM jobs WHERE id = for_job AND ended_at IS NULL)"
              "  AND NOT EXISTS (SELECT FROM jobs WHERE group_id = for_group AND ended_at IS NULL)"
              " ELSE result IS NOT NULL AND tree_id IS NULL"
              "  AND created_at < now() - interval '" PASSING_LIFETIME "' END"
              " LIMIT 1000 FOR UPDATE SKIP LOCKED)"),
        QUERY("DELETE FROM wants w USING fetches f WHERE f.id = fetch_id AND NOT EXISTS"
              " (SELECT FROM attempts t JOIN jobs j ON j.id = job_id WHERE agent_id = w.agent_id"
              "  AND stage <> 'ended' AND (j.id = for_job OR j.group_id = for_group))"),
        QUERY("DELETE FROM pieces WHERE id IN (SELECT p.id FROM pieces p JOIN fetches f"
              " ON f.id = fetch_id AND kind = 'outputs' WHERE NOT EXISTS (SELECT FROM wants w"
              "  WHERE (w.fetch_id, w.digest) = (f.id, p.digest)) LIMIT 1000 FOR UPDATE OF p SKIP "
              "LOCKED)"),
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

    int swept = total < 0 ? -1 : store_pieces_sweep(tx, err);

    return swept < 0 ? -1 : total + swept;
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

/* Jobs by an array of ids, and the tasks of a group. */
struct chosen {
    const char *ids;
    int64_t group;
};

/* What they have stored. It is locked, so that later statements see any job that is being submitted
 * with some of it. */
struct stored_files {
    struct texts blobs, trees;
};

static int list_files(struct tx *tx, struct chosen jobs, bool with_logs, struct stored_files *files,
                      struct error *err)
{
    struct query blobs =
        QUERY("WITH seated AS (SELECT * FROM seats WHERE job_id IN " CHOSEN ")"
              " SELECT key FROM blobs WHERE key = ANY (ARRAY("
              "  SELECT snapshot FROM jobs WHERE id IN " CHOSEN
              "  UNION SELECT archive FROM sealed_specs WHERE job_id IN " CHOSEN
              "  UNION SELECT " SEAT_LOG " FROM seated s WHERE $3"
              "  UNION SELECT unnest(ARRAY[archive, credential_archive, packed]) FROM fetches f"
              "  JOIN seated s"
              "   ON (f.attempt, f.seat) = (s.attempt, s.number))) ORDER BY key FOR UPDATE",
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

/* The lists of outputs that later jobs still use are not the jobs' own. */
static int forget_files(struct tx *tx, struct chosen jobs, struct error *err)
{
    struct query forget =
        QUERY("WITH f AS (DELETE FROM fetches f USING seats s"
              "  WHERE (f.attempt, f.seat) = (s.attempt, s.number)"
              "  AND job_id IN " CHOSEN " AND kind IN ('results', 'named'))"
              " UPDATE jobs SET snapshot = NULL, tree_id = NULL WHERE id IN " CHOSEN,
              TEXT(jobs.ids), ID(jobs.group));

    return db_exec(tx, forget, err);
}

static int delete_unused(struct tx *tx, const struct stored_files *files, struct error *err)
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
              " AND NOT EXISTS (SELECT FROM fetches WHERE tree_id = t.id)",
              TEXT(texts_join(tx->arena, files->trees, " ")));
    int swept = db_exec(tx, blobs, err) < 0 || db_exec(tx, trees, err) < 0 ? -1 : 1;

    while (swept > 0)
        swept = store_pieces_sweep(tx, err);
    return swept;
}

/* A sentence may quote the script or the log, so only a cause's code or an exit status stays. */
static int erase_rows(struct tx *tx, struct chosen jobs, struct error *err)
{
    struct query erase = QUERY(
        "WITH f AS (DELETE FROM fetches WHERE for_job IN " CHOSEN " OR for_group = $2),"
        " t AS (UPDATE attempts SET reason = NULL, children = '[]' WHERE job_id IN " CHOSEN "),"
        " s AS (DELETE FROM sealed_specs WHERE job_id IN " CHOSEN "),"
        " n AS (UPDATE signatures SET signature = '{}' WHERE job_id IN " CHOSEN "),"
        " g AS (UPDATE groups SET spec = NULL, reason = NULL WHERE id = $2)"
        " UPDATE jobs SET purged_at = coalesce(purged_at, now()), spec = NULL,"
        " command = NULL, label = NULL, chdir = NULL, patterns = '[]', detail = NULL,"
        " advice = NULL,"
        " reason = substring(reason FROM '^[a-z_]+$|^exit status [0-9]+$') WHERE id IN " CHOSEN,
        TEXT(jobs.ids), ID(jobs.group));

    return db_exec(tx, erase, err);
}

int store_purge(struct tx *tx, struct reference what, struct error *err)
{
    struct chosen jobs = { text_format(tx->arena, "{%s}", format_integer(tx->arena, what.job)),
                           what.group };
    struct stored_files files;

    if (list_files(tx, jobs, true, &files, err) < 0 || forget_files(tx, jobs, err) < 0
        || erase_rows(tx, jobs, err) < 0)
        return -1;
    return delete_unused(tx, &files, err);
}

int store_files_delete(struct tx *tx, struct texts job_ids, struct error *err)
{
    struct chosen jobs = { text_format(tx->arena, "{%s}", texts_join(tx->arena, job_ids, ",")) };
    struct stored_files files;

    if (list_files(tx, jobs, false, &files, err) < 0 || forget_files(tx, jobs, err) < 0)
        return -1;
    return delete_unused(tx, &files, err);
}
