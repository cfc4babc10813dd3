#include "store/folders.h"

#include "berth/base/limits.h"

int store_folders(struct tx *tx, int64_t agent_id, const struct job_folder *after,
                  struct job_folders *page, struct error *err)
{
    struct query query =
        QUERY("SELECT attempt_id, number AS seat, coalesce(s.folder, t.folder) AS path,"
              " folder_state AS state,"
              " CASE WHEN s.folder_state = 'there' THEN written_bytes ELSE 0 END AS bytes"
              " FROM attempts t JOIN seats s ON attempt = attempt_id"
              " WHERE agent_id = $1 AND stage = 'ended'"
              " AND attempt_id >= $2 AND (attempt_id, number) > ($2, $3) AND t.folder IS NOT NULL"
              " AND (folder_state = 'there' OR folder_gone_at > now() - interval '7 days')"
              " AND EXISTS (SELECT FROM runs WHERE attempt = attempt_id)"
              " ORDER BY attempt_id, number LIMIT $4",
              INT(agent_id), TEXT(after->attempt_id), INT(after->seat), INT(LIMIT_PAGE));

    return db_rows(tx, query, &job_folder_schema, &page->folders, err);
}

int store_folder_save(struct tx *tx, int64_t agent_id, const struct job_folder *folder,
                      struct error *err)
{
    struct query save = QUERY("UPDATE seats SET folder_state = $4,"
                              " folder_gone_at = CASE WHEN $4 <> 'there' THEN now() END"
                              " FROM attempts WHERE attempt_id = attempt AND agent_id = $1"
                              " AND attempt_id = $2 AND number = $3 AND stage = 'ended'"
                              " AND folder_state <> $4"
                              " AND (folder_state NOT IN ('expired', 'cleaned') OR $4 <> 'purged')",
                              INT(agent_id), TEXT(folder->attempt_id), INT(folder->seat),
                              TEXT(folder_state_names[folder->state]));

    struct query measured =
        QUERY("UPDATE seats SET written_bytes = $4 FROM attempts"
              " WHERE attempt_id = attempt AND agent_id = $1"
              " AND attempt_id = $2 AND number = $3 AND written_bytes IS NULL AND $4::bigint >= 0",
              INT(agent_id), TEXT(folder->attempt_id), INT(folder->seat), INT(folder->bytes));

    return db_exec(tx, save, err) < 0 ? -1 : db_exec(tx, measured, err);
}

/* The recursion goes from a job to the earlier job whose folder it runs in. The job's policy names
 * that earlier job in `from`, or its `chdir` is a path in that job's folder. */
int store_folder_has_credentials(struct tx *tx, int64_t job_id, struct error *err)
{
    struct query query = QUERY(
        "WITH RECURSIVE folder_jobs (id) AS (SELECT $1::bigint UNION"
        "  SELECT coalesce((policy->>'from')::bigint, (SELECT job_id FROM attempts"
        "   WHERE attempt_id = substring(chdir FROM " JOB_FOLDER ")))"
        "  FROM folder_jobs JOIN jobs USING (id))"
        " SELECT FROM folder_jobs JOIN jobs j USING (id) LEFT JOIN groups g ON g.id = group_id"
        " WHERE EXISTS (SELECT FROM sealed_specs"
        "  WHERE job_id = coalesce(lead_id, j.id) AND archive IS NOT NULL)"
        " OR EXISTS (SELECT FROM seats JOIN fetches USING (attempt)"
        "  WHERE job_id = j.id AND credential_archive IS NOT NULL) LIMIT 1",
        INT(job_id));

    return db_exec(tx, query, err);
}

int store_folders_needed(struct tx *tx, int64_t agent_id, struct needed_folders *needed,
                         struct error *err)
{
    struct query query =
        QUERY("WITH unfinished AS (SELECT pinned_folder, chdir FROM jobs WHERE ended_at IS NULL),"
              " used AS (SELECT attempt FROM seats WHERE job_id IN (TABLE needed_jobs)"
              "  UNION SELECT attempt FROM fetches WHERE result IS NULL),"
              " paths AS (SELECT unnest(ARRAY[pinned_folder, chdir]) AS path FROM unfinished"
              "  UNION SELECT folder FROM attempts WHERE attempt_id IN (TABLE used))"
              " SELECT attempt_id FROM attempts WHERE agent_id = $1"
              " AND attempt_id IN (TABLE used"
              "  UNION SELECT substring(path FROM " JOB_FOLDER ") FROM paths)",
              INT(agent_id));

    return db_texts(tx, query, &needed->attempt_ids, err);
}
