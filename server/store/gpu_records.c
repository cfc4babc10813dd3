#include "store/gpu_records.h"

int store_gpu_record_put(struct tx *tx, struct run_key key, const struct gpu_record *record,
                         struct error *err)
{
    struct query put = QUERY("INSERT INTO gpu_records VALUES ($1, $2, $3, $4)"
                             " ON CONFLICT (job_id, attempt, run) DO UPDATE SET record = $4",
                             INT(key.job_id), TEXT(key.attempt_id), INT(key.run),
                             TEXT(record_write(tx->arena, &gpu_record_schema, record)));

    return db_exec(tx, put, err);
}

int store_idleness_put(struct tx *tx, struct run_key key, int64_t idle_s, struct error *err)
{
    struct query put = QUERY(
        "UPDATE jobs SET idle_since = now() - $4 * interval '1 second' WHERE id = $1"
        " AND permit = $2 AND state = 'running' AND (idle_since IS NULL) <> ($4::bigint IS NULL)"
        " AND EXISTS (SELECT FROM runs WHERE attempt = $2 AND number = $3 AND ended_at IS NULL)",
        INT(key.job_id), TEXT(key.attempt_id), INT(key.run), INT(idle_s > 0 ? idle_s : NONE));

    return db_exec(tx, put, err);
}

int store_gpu_record_of_job(struct tx *tx, int64_t job_id, struct gpu_record *record,
                            struct error *err)
{
    struct query query =
        QUERY("SELECT record FROM gpu_records WHERE job_id = $1 AND attempt = (SELECT attempt"
              "  FROM seats s JOIN runs USING (attempt) WHERE s.job_id = $1"
              "  ORDER BY started_at DESC LIMIT 1) ORDER BY run DESC LIMIT 1",
              INT(job_id));
    const char *text;
    int found = db_text(tx, query, &text, err);

    if (found > 0 && record_read(tx->arena, &gpu_record_schema, bytes_of(text), record, err) < 0)
        return -1;
    return found;
}
