/* A job's spec and signature. The job's owner and its agent get the exact spec, and others get it
 * without credentials. */
#include "store/specs.h"
#include "api/api.h"
#include "berth/model/shared_spec.h"
#include "store/history.h"
#include "store/jobs.h"
#include "store/signatures.h"

/* Another member's rerun must not overwrite a file of the owner's, so an absolute output path
 * becomes /dev/null. The rerun's log still has that output. */
static void drop_if_outside(const char **path)
{
    if (*path && **path == '/' && !text_after(*path, "/dev/"))
        *path = "/dev/null";
}

/* Another member's rerun cannot have the files that the job took from the owner's earlier jobs.
 * Naming those jobs in files_of makes the server refuse the rerun, which would otherwise run
 * without the files. */
static void require_files(struct arena *arena, struct policy *policy)
{
    struct texts ids = policy_ids(arena, &(struct policy){ .after_any = policy->after_any,
                                                           .after_fail = policy->after_fail,
                                                           .after_each = policy->after_each });

    texts_add_all(arena, &ids, policy->files_of);
    if (policy_takes_files(policy))
        policy->files_of = ids;
}

/* INDEX narrows a group's spec to that task, unless it is NONE; a spec to show then has the
 * task's values filled in. The reply has the stored bytes
 * unless something in the spec had to change. */
static int reply_spec(struct request *req, struct reference of, int64_t index, struct error *err)
{
    struct stored_spec stored;
    struct spec spec, sent;
    struct series series;
    int64_t to_show = 0;

    if (request_query(req, "show", parse_natural, &to_show, err) < 0
        || store_spec(req->tx, of, &stored, err) < 0)
        return -1;
    struct bytes json = req->reads_as_owner ? stored.exact : stored.shared;

    if (record_read(req->arena, &spec_schema, json, &sent, err) < 0)
        return -1;
    spec = sent;
    if (index != NONE)
        spec.tasks.only = format_integer(req->arena, index);
    if (to_show && index != NONE) {
        if (series_read(req->arena, &spec, &series, err) < 0)
            return -1;
        spec = series_spec(req->arena, &series, index);
    }
    if (to_show) {
        spec_hide_variables(req->arena, &spec);
        spec.credentials = (struct credential_files){ spec.credentials.paths };
    }
    if (!to_show && !req->reads_as_owner) {
        drop_if_outside(&spec.script_options.output);
        drop_if_outside(&spec.script_options.error);
        require_files(req->arena, &spec.policy);
    }
    spec.borrowed_folder = !req->reads_as_owner && (spec.chdir || spec.policy.from);
    if (record_equal(&spec_schema, &spec, &sent))
        return reply_bytes(req, "application/json", json);
    return reply_record(req, 200, &spec_schema, &spec);
}

/* GET /v1/jobs/{id}/spec */
int api_job_spec(struct request *req, struct error *err)
{
    struct reference of = { 0 };
    struct job_view job;

    if (request_id(req, &of.job, err) < 0 || store_job_view(req->tx, of.job, &job, err) < 0)
        return -1;
    return reply_spec(req, of, job.task_index, err);
}

/* GET /v1/groups/{id}/spec */
int api_group_spec(struct request *req, struct error *err)
{
    struct reference of = { 0 };

    return parse_group_id(req->arena, req->parameter, &of.group, err) < 0
               ? -1
               : reply_spec(req, of, NONE, err);
}

/* Unless EXACT, a sealed spec's signature is left out: it would let anyone test guesses of the
 * masked credentials. */
static int reply_signed(struct request *req, struct reference of, bool exact, struct error *err)
{
    struct stored_spec stored;
    struct signed_job job;

    if (store_spec(req->tx, of, &stored, err) < 0
        || store_signature(req->tx, of, &job.signature, err) < 0)
        return -1;
    job.spec = exact ? stored.exact : stored.shared;
    if (stored.sealed && !exact)
        job.signature.value = NULL;
    return reply_record(req, 200, &signed_job_schema, &job);
}

/* GET /v1/jobs/{id}/signature */
int api_job_signature(struct request *req, struct error *err)
{
    struct reference of = { 0 };

    return request_id(req, &of.job, err) < 0 ? -1 : reply_signed(req, of, req->reads_as_owner, err);
}

/* GET /v1/groups/{id}/signature */
int api_group_signature(struct request *req, struct error *err)
{
    struct reference of = { 0 };

    if (parse_group_id(req->arena, req->parameter, &of.group, err) < 0)
        return -1;
    return reply_signed(req, of, req->reads_as_owner, err);
}

/* GET /v1/agent/attempts/{attempt}/spec */
int api_attempt_spec(struct request *req, struct error *err)
{
    struct stored_spec stored;
    struct agent_attempt attempt;

    if (store_agent_attempt_find(req->tx, req->caller.agent_id, req->parameter, &attempt, err) < 0
        || store_spec(req->tx, (struct reference){ attempt.job_id }, &stored, err) < 0)
        return -1;
    return reply_bytes(req, "application/json", stored.exact);
}

/* GET /v1/agent/attempts/{attempt}/signature */
int api_attempt_signature(struct request *req, struct error *err)
{
    struct agent_attempt attempt;

    if (store_agent_attempt_find(req->tx, req->caller.agent_id, req->parameter, &attempt, err) < 0)
        return -1;
    return reply_signed(req, (struct reference){ attempt.job_id }, true, err);
}
