/* Making and ending jobs. */
#include "store/jobs.h"
#include "api/api.h"
#include "api/visibility.h"
#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/batch/render.h"
#include "berth/model/gpu.h"
#include "berth/model/shared_spec.h"
#include "core/placement/rank.h"
#include "core/placement/why.h"
#include "jobs/apply.h"
#include "jobs/chain.h"
#include "jobs/placer.h"
#include "store/agents.h"
#include "store/blobs.h"
#include "store/lab.h"
#include "store/placement_queue.h"
#include "store/signatures.h"
#include "store/specs.h"
#include "store/trees.h"

#define BURST_MS 100

static int find_cluster(struct request *req, const char **name, struct error *err)
{
    if (store_cluster_find(req->tx, name, err) < 0)
        return err->kind == ERROR_NOT_FOUND ? fail(err, ERROR_REFUSED, "%s", err->text) : -1;
    return 0;
}

/* Reads the spec, with models and clusters spelled as the lab spells them. */
static int read_spec(struct request *req, struct spec *spec, struct predecessors *predecessors,
                     struct error *err)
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
    return chain_plan(req->tx, req->caller.user_id, spec, predecessors, err);
}

static struct party party_for(const struct request *req, const struct spec *spec,
                              const char *signer)
{
    return (struct party){
        .user_id = req->caller.user_id,
        .user = req->caller.user,
        .project = spec->project,
        .resources = spec->resources,
        .clusters = spec->clusters,
        .needs = spec->needs,
        .policy = spec->policy,
        .signer = signer,
    };
}

/* POST /v1/placements */
int api_job_try(struct request *req, struct error *err)
{
    struct choice_views views = { 0 };
    const char *signer = NULL;
    struct spec spec;
    struct lab lab;

    if (read_spec(req, &spec, &(struct predecessors){ 0 }, err) < 0
        || request_query(req, "signer", parse_signing_key, &signer, err) < 0
        || store_lab_load(req->tx, req->caller.user_id, &lab, err) < 0)
        return -1;
    struct party party = party_for(req, &spec, signer);
    struct choices choices = placement_rank(req->arena, &lab, &party);

    FOR_EACH (choice, choices)
        LIST_ADD(req->arena, views, choice->view);
    return reply_list(req, &choice_view_schema, &views);
}

static int read_secrets(struct request *req, const struct spec *spec, struct secrets *secrets,
                        struct error *err)
{
    struct bytes json;

    *secrets = (struct secrets){ 0 };
    if (req->secrets
        && (!base64_decode(req->arena, req->secrets, &json)
            || record_read(req->arena, &secrets_schema, json, secrets, err) < 0))
        return fail(err, ERROR_INVALID,
                    SECRETS_HEADER " must be {\"values\": [\"NAME=VALUE\"]} in base64");
    return secrets_check(spec, secrets, err);
}

/* Agents do not rely on this check. It is for a quick answer, and for placement. */
static int read_signature(struct request *req, struct job_signature *signature, struct error *err)
{
    struct signed_job job = { req->body };
    struct bytes json;

    *signature = job.signature;
    if (!req->signature)
        return 0;
    if (!base64_decode(req->arena, req->signature, &json)
        || record_read(req->arena, &job_signature_schema, json, &job.signature, err) < 0)
        return fail(err, ERROR_INVALID, SIGNATURE_HEADER " must be a signature's JSON in base64");
    *signature = job.signature;
    return signature_verify(req->arena, &job, err);
}

static int reply_creation(struct request *req, const struct creation *made)
{
    const char *group = text_format(req->arena, "g%s", format_integer(req->arena, made->group_id));
    json_t *ids = json_array();

    FOR_EACH (id, made->ids)
        json_array_append_new(ids, json_integer(*id));
    return reply_json(req, 201,
                      json_keep(req->arena, json_pack("{so ss?}", "ids", ids, "group",
                                                      made->group_id ? group : NULL)));
}

/* Knowing the digest of a colleague's snapshot must not give their credentials. */
static int check_snapshot(struct request *req, const char *digest, struct error *err)
{
    int is_foreign = digest ? store_blob_is_foreign(req->tx, blob_of_archive(req->arena, digest),
                                                    req->caller.user_id, err)
                            : 0;

    return is_foreign > 0 ? require_shareable(req, digest, err) : is_foreign;
}

static int require_tree(struct request *req, const char *digest, int64_t *id, struct error *err)
{
    int stored = digest ? store_snapshot_use(req->tx, req->caller.user_id, digest, id, err) : 1;

    return stored == 0 ? fail(err, ERROR_NO_SNAPSHOT,
                              "the server lacks these files; PUT /v1/trees/%.64s", digest)
                       : stored;
}

static int store(struct request *req, const struct spec *spec, const char *kind,
                 struct predecessors predecessors, const struct secrets *secrets,
                 struct creation *made, struct error *err)
{
    struct tx *tx = req->tx;
    struct spec shared = *spec;
    bool sealed = spec_make_shared(req->arena, &shared, secrets->values);
    bool has_secrets = secrets->values.count > 0;
    struct submitted with = { sealed ? bytes_of(record_write(req->arena, &spec_schema, &shared))
                                     : req->body,
                              kind };

    if (require_tree(req, spec->files, &with.tree_id, err) < 0
        || require_archive(req, spec->snapshot, true, err) < 0
        || require_archive(req, spec->credentials.archive, true, err) < 0
        || store_jobs_add(tx, &req->caller, &shared, with, made, err) < 0
        || store_follows_add(tx, made->ids.items[0], predecessors, err) < 0
        || (sealed
            && store_spec_seal(tx, made->ids.items[0], req->body, spec->credentials.archive, err)
                   < 0)
        || (has_secrets && store_secrets_add(tx, made->ids.items[0], secrets, err) < 0))
        return -1;
    return sealed || has_secrets || spec->private ? store_lineage_claim(tx, &req->caller, err) : 0;
}

/* A single job that is of the same kind as one that waits only joins the line, which needs no lock.
 * Of a burst of these, the first is checked for all. Anything else is placed at once. */
static int admit(struct request *req, const struct spec *spec, struct predecessors predecessors,
                 const struct secrets *secrets, const struct job_signature *signature,
                 struct creation *made, struct error *err)
{
    struct tx *tx = req->tx;
    struct party party = party_for(req, spec, signature->key);
    const char *kind = tasks_make_group(&spec->tasks) ? NULL : party_kind(req->arena, &party);
    int64_t last_ms = 0;
    int is_behind = kind ? store_newest_of_kind(tx, kind, &last_ms, err) : 0;
    struct lab lab;

    if (is_behind < 0 || (!is_behind && db_lock(tx, err) < 0))
        return -1;
    if (last_ms / BURST_MS != clock_now() / BURST_MS
        && (store_lab_load(tx, party.user_id, &lab, err) < 0
            || placement_check(req->arena, placement_rank(req->arena, &lab, &party), err) < 0))
        return -1;
    if (store(req, spec, kind, predecessors, secrets, made, err) < 0
        || store_signature_add(tx, made, signature, err) < 0)
        return -1;
    return is_behind ? 0 : placer_place(tx, &lab, (struct reference){ made->ids.items[0] }, err);
}

/* POST /v1/jobs */
int api_job_submit(struct request *req, struct error *err)
{
    struct job_signature signature;
    struct predecessors predecessors;
    struct creation made;
    struct secrets secrets;
    struct spec spec;

    if (read_spec(req, &spec, &predecessors, err) < 0 || read_secrets(req, &spec, &secrets, err) < 0
        || read_signature(req, &signature, err) < 0 || check_snapshot(req, spec.snapshot, err) < 0
        || admit(req, &spec, predecessors, &secrets, &signature, &made, err) < 0)
        return -1;
    return reply_creation(req, &made);
}

int read_cancellation(struct request *req, const struct party *party, struct event *event,
                      struct error *err)
{
    const char *refusal = text_format(
        req->arena, "that job is %s's; only they or an admin can cancel it", party->user);
    struct cancellation asked;

    if (request_body(req, &cancellation_schema, &asked, err) < 0
        || require_owner(req, party->user_id, refusal, err) < 0)
        return -1;
    *event = (struct event){ asked.force ? EVENT_ABANDON : EVENT_CANCEL, .user = req->caller.user };
    return 0;
}

/* POST /v1/jobs/{id}/cancel */
int api_job_cancel(struct request *req, struct error *err)
{
    struct party party;
    struct event event;
    int64_t id;

    if (request_id(req, &id, err) < 0 || store_party_of_job(req->tx, id, &party, err) < 0
        || read_cancellation(req, &party, &event, err) < 0)
        return -1;
    event.job_id = id;
    return party_apply(req->tx, &party, event, err) < 0 ? -1 : reply_job(req, id, err);
}

/* GET /v1/jobs/{id}/why */
int api_job_why(struct request *req, struct error *err)
{
    struct party party;
    struct lab lab;
    int64_t id;
    int direct = request_id(req, &id, err) < 0 ? -1 : reply_why_if_direct(req, id, err);

    if (direct != 0)
        return MIN(direct, 0);
    if (store_party_of_job(req->tx, id, &party, err) < 0
        || store_lab_load(req->tx, party.user_id, &lab, err) < 0)
        return -1;
    struct why_view why = why_explain(req->arena, &lab, &party, party_job(&party, id));

    return reply_record(req, 200, &why_view_schema, &why);
}

/* GET /v1/jobs/{id}/door */
int api_job_door(struct request *req, struct error *err)
{
    struct last_seat seat;
    int64_t id;

    if (request_id(req, &id, err) < 0 || store_last_seat(req->tx, id, &seat, err) < 0
        || require_owner(req, seat.user_id, "only a job's owner or an admin can enter it", err) < 0)
        return -1;
    if (!seat.token || seat.has_left)
        return fail(err, ERROR_CONFLICT, "that job is not running; see `berth show`");

    struct door_view door = {
        seat.cluster,
        seat.survey.scheduler,
        seat.survey.login,
        batch_folder(req->arena, seat.survey.work_dir, format_integer(req->arena, seat.lead_id),
                     seat.token),
        seat.folder,
        seat.scheduler_id,
        seat.node,
    };

    return reply_record(req, 200, &door_view_schema, &door);
}
