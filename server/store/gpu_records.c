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
