#include "store/signatures.h"

int store_signature_add(struct tx *tx, const struct creation *made,
                        const struct job_signature *signature, struct error *err)
{
    if (!signature->key)
        return 0;
    struct query add = QUERY("INSERT INTO signatures VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
                             INT(made->ids.items[0]), TEXT(signature->nonce),
                             TEXT(record_write(tx->arena, &job_signature_schema, signature)));
    int added = db_exec(tx, add, err);

    if (added == 0)
        return fail(err, ERROR_REFUSED, "a job with this signature exists already; see `berth ls`");
    struct query mark = QUERY("UPDATE jobs SET signer = $3 WHERE id = $1 OR group_id = $2",
                              INT(made->ids.items[0]), ID(made->group_id), TEXT(signature->key));

    return added < 0 ? -1 : db_exec(tx, mark, err);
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
