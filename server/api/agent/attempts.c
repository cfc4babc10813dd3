/* What an agent downloads and uploads for one of its attempts: secrets, archives and the log. */
#include "api/api.h"
#include "berth/base/limits.h"
#include "store/blobs.h"
#include "store/jobs.h"
#include "store/log_readers.h"

static int find(struct request *req, struct agent_attempt *attempt, struct error *err)
{
    return store_agent_attempt_find(req->tx, req->caller.agent_id, req->parameter, attempt, err);
}

/* GET /v1/agent/attempts/{attempt}/secrets */
int api_attempt_secrets(struct request *req, struct error *err)
{
    struct agent_attempt attempt;
    struct bytes secrets;

    if (find(req, &attempt, err) < 0
        || store_secrets_read(req->tx, attempt.job_id, &secrets, err) < 0)
        return -1;
    return reply_bytes(req, "application/json", secrets.size > 0 ? secrets : bytes_of("{}"));
}

/* GET /v1/agent/attempts/{attempt}/snapshot */
int api_attempt_files(struct request *req, struct error *err)
{
    struct agent_attempt attempt;

    return find(req, &attempt, err) < 0 ? -1 : reply_archive(req, attempt.snapshot, err);
}

/* GET /v1/agent/attempts/{attempt}/credentials */
int api_attempt_credentials(struct request *req, struct error *err)
{
    struct agent_attempt attempt;

    return find(req, &attempt, err) < 0 ? -1 : reply_archive(req, attempt.credential_archive, err);
}

/* PUT /v1/agent/attempts/{attempt}/log */
int api_attempt_log(struct request *req, struct error *err)
{
    struct agent_attempt attempt;
    struct blob blob;
    int64_t offset = 0, seat = 0, job_id;

    if (find(req, &attempt, err) < 0
        || request_query(req, "offset", parse_natural, &offset, err) < 0
        || request_query(req, "seat", parse_natural, &seat, err) < 0
        || store_seat_job(req->tx, req->parameter, seat, &job_id, err) < 0)
        return -1;
    if (offset + (int64_t)req->body.size > LIMIT_LOG)
        return fail(err, ERROR_TOO_LARGE, "the server keeps at most %s of a log",
                    format_bytes(req->arena, LIMIT_LOG));
    if (store_blob_append(req->tx, blob_of_log(req->arena, req->parameter, seat), 0, offset,
                          req->body, &blob, err)
            < 0
        || pubsub_publish(req->tx, topic_of_job(req->arena, job_id), err) < 0)
        return -1;
    return reply_record(req, 200, &stored_size_schema, &(struct stored_size){ blob.size });
}

/* POST /v1/agent/attempts/{attempt}/log/current */
int api_attempt_log_current(struct request *req, struct error *err)
{
    struct agent_attempt attempt;

    if (find(req, &attempt, err) < 0 || store_log_is_current(req->tx, req->parameter, err) < 0)
        return -1;
    return reply_nothing(req);
}
