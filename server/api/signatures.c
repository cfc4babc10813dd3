/* A spec with its signature: for the agent that checks it, and for a rerun. */
#include "store/signatures.h"
#include "api/api.h"

static int reply_signed(struct request *req, struct reference of, struct error *err)
{
    struct signed_job job;

    if (store_signed_job(req->tx, of, &job, err) < 0)
        return -1;
    return reply_record(req, 200, &signed_job_schema, &job);
}

/* GET /v1/jobs/{id}/signature */
int api_job_signature(struct request *req, struct error *err)
{
    struct reference of = { 0 };

    return request_id(req, &of.job, err) < 0 ? -1 : reply_signed(req, of, err);
}

/* GET /v1/groups/{id}/signature */
int api_group_signature(struct request *req, struct error *err)
{
    struct reference of = { 0 };

    if (parse_group_id(req->arena, req->parameter, &of.group, err) < 0)
        return -1;
    return reply_signed(req, of, err);
}

/* GET /v1/agent/attempts/{token}/signature */
int api_errand_signature(struct request *req, struct error *err)
{
    struct errand errand;

    if (store_errand_find(req->tx, req->caller.agent_id, req->parameter, &errand, err) < 0)
        return -1;
    return reply_signed(req, (struct reference){ errand.job_id }, err);
}
