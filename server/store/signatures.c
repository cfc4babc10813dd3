#include "store/signatures.h"

int store_signature_add(struct tx *tx, int64_t lead_id, const struct job_signature *signature,
                        struct error *err)
{
    if (!signature->key)
        return 0;
    struct query add = QUERY("INSERT INTO signatures VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
                             INT(lead_id), TEXT(signature->nonce),
                             TEXT(record_write(tx->arena, &job_signature_schema, signature)));
    int added = db_exec(tx, add, err);

    if (added == 0)
        return fail(err, ERROR_REFUSED, "a job with this signature exists already; see `berth ls`");
    return added;
}

int store_signature(struct tx *tx, struct reference of, struct job_signature *signature,
                    struct error *err)
{
    struct query query =
        QUERY("SELECT NULL AS spec, signature FROM signatures"
              " WHERE job_id = coalesce((SELECT lead_id FROM groups"
              " WHERE id = coalesce($2, (SELECT group_id FROM jobs WHERE id = $1))), $1)",
              ID(of.job), ID(of.group));

    struct signed_job job = { 0 };
    int found = db_row(tx, query, &signed_job_schema, &job, err);

    *signature = job.signature;
    return found;
}
