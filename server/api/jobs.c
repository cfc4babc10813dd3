/* Making and ending jobs. */
#include "store/jobs.h"
#include "api/api.h"
#include "apply.h"
#include "berth/crypto.h"
#include "berth/gpu.h"
#include "core/placement.h"
#include "placer.h"
#include "store/agents.h"

static int find_cluster(struct request *req, const char **name, struct error *err)
{
    if (store_cluster_find(req->tx, name, err) < 0)
        return err->kind == ERROR_NOT_FOUND ? fail(err, ERROR_REFUSED, "%s", err->text) : -1;
    return 0;
}

/* Reads the spec, with models and clusters spelled as the lab spells them. */
static int read_spec(struct request *req, struct spec *spec, struct error *err)
{
    if (request_body(req, &spec_schema, spec, err) < 0 || spec_check(spec, err) < 0)
        return -1;
    FOR_EACH (model, spec->resources.gpu_models)
        *model = gpu_model_name(req->arena, *model);
    FOR_EACH (cluster, spec->clusters)
        if (find_cluster(req, cluster, err) < 0)
            return -1;
    FOR_EACH (option, spec->options)
        if (find_cluster(req, &(const char *){ text_until(req->arena, *option, ":") }, err) < 0)
            return fail_within(err, "--option");
    return 0;
}

static struct choices rank(struct request *req, const struct lab *lab, const struct spec *spec)
{
    struct job job = {
        .user = req->caller.user,
        .resources = spec->resources,
        .clusters = spec->clusters,
        .needs = spec->needs,
    };

    return placement_rank(req->arena, lab, &job);
}

/* POST /v1/placements */
int api_job_try(struct request *req, struct error *err)
{
    struct choice_views views = { 0 };
    struct spec spec;
    struct lab lab;

    if (read_spec(req, &spec, err) < 0 || store_lab_load(req->tx, &lab, err) < 0)
        return -1;
    struct choices choices = rank(req, &lab, &spec);

    FOR_EACH (choice, choices)
        LIST_ADD(req->arena, views, choice->view);
    return reply_list(req, &choice_view_schema, &views);
}

static int read_secrets(struct request *req, const struct spec *spec, struct bytes *json,
                        struct error *err)
{
    struct secrets secrets = { 0 };

    *json = (struct bytes){ 0 };
    if (req->secrets
        && (!base64_decode(req->arena, req->secrets, json)
            || record_read(req->arena, &secrets_schema, *json, &secrets, err) < 0))
        return fail(err, ERROR_INVALID,
                    SECRETS_HEADER " must be {\"values\": [\"NAME=VALUE\"]} in base64");
    return secrets_check(spec, &secrets, err);
}

/* POST /v1/jobs */
int api_job_submit(struct request *req, struct error *err)
{
    struct bytes secrets;
    struct spec spec;
    struct lab lab;
    int64_t id;

    if (read_spec(req, &spec, err) < 0 || read_secrets(req, &spec, &secrets, err) < 0
        || db_lock(req->tx, err) < 0 || store_lab_load(req->tx, &lab, err) < 0
        || placement_check(req->arena, rank(req, &lab, &spec), err) < 0
        || require_archive(req, spec.snapshot, err) < 0
        || store_job_add(req->tx, req->caller.user_id, &spec, req->body, &id, err) < 0
        || (secrets.data && store_secrets_add(req->tx, id, secrets, err) < 0)
        || placer_place(req->tx, &lab, id, err) < 0)
        return -1;
    json_t *receipt = json_pack("{s[I]sn}", "ids", (json_int_t)id, "group");

    return reply_json(req, 201, json_keep(req->arena, receipt));
}

/* POST /v1/jobs/{id}/cancel */
int api_job_cancel(struct request *req, struct error *err)
{
    struct cancellation asked;
    struct job job;
    int64_t id;

    if (request_id(req, &id, err) < 0 || request_body(req, &cancellation_schema, &asked, err) < 0
        || store_job_load(req->tx, id, &job, err) < 0
        || require_owner(req, job.user_id,
                         text_format(req->arena,
                                     "that job is %s's; only they or an admin can cancel it",
                                     job.user),
                         err)
               < 0)
        return -1;

    /* Force is only for an agent that is gone: a live one can say what really happened. */
    const struct attempt *holder = job_attempt(&job, job.permit);
    int patient = asked.force && holder ? store_agent_is_online(req->tx, holder->agent_id, err) : 1;
    struct event event = { patient ? EVENT_CANCEL : EVENT_ABANDON, .user = req->caller.user };

    if (patient < 0 || job_apply(req->tx, &job, event, err) < 0)
        return -1;
    return reply_job(req, id, err);
}
