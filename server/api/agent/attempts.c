/* What an agent fetches and delivers for one of its own attempts. */
#include "api/api.h"
#include "berth/base/limits.h"
#include "store/blobs.h"
#include "store/jobs.h"

static int find(struct request *req, struct errand *errand, struct error *err)
{
    return store_errand_find(req->tx, req->caller.agent_id, req->parameter, errand, err);
}

/* GET /v1/agent/attempts/{token}/secrets */
int api_errand_secrets(struct request *req, struct error *err)
{
    struct errand errand;
    struct bytes secrets;

    if (find(req, &errand, err) < 0
        || store_secrets_read(req->tx, errand.job_id, &secrets, err) < 0)
        return -1;
    return reply_bytes(req, "application/json", secrets.size > 0 ? secrets : bytes_of("{}"));
}

/* GET /v1/agent/attempts/{token}/snapshot */
int api_errand_files(struct request *req, struct error *err)
{
    struct errand errand;

    return find(req, &errand, err) < 0 ? -1 : reply_archive(req, errand.snapshot, err);
}

/* GET /v1/agent/attempts/{token}/credentials */
int api_errand_credentials(struct request *req, struct error *err)
{
    struct errand errand;

    return find(req, &errand, err) < 0 ? -1 : reply_archive(req, errand.credential_archive, err);
}

/* PUT /v1/agent/attempts/{token}/log */
int api_errand_log(struct request *req, struct error *err)
{
    struct errand errand;
    struct blob blob;
    int64_t offset = 0, seat = 0, job_id;

    if (find(req, &errand, err) < 0 || request_query(req, "offset", parse_natural, &offset, err) < 0
        || request_query(req, "seat", parse_natural, &seat, err) < 0
        || store_errand_job(req->tx, req->parameter, seat, &job_id, err) < 0)
        return -1;
    if (offset + (int64_t)req->body.size > LIMIT_LOG)
        return fail(err, ERROR_TOO_LARGE, "the server keeps at most %s of a log",
                    format_bytes(req->arena, LIMIT_LOG));
    if (store_blob_append(req->tx, blob_of_log(req->arena, req->parameter, seat), 0, offset,
                          req->body, &blob, err)
            < 0
        || news_publish(req->tx, topic_of_job(req->arena, job_id), err) < 0)
        return -1;
    return reply_record(req, 200, &extent_schema, &(struct extent){ blob.size });
}
