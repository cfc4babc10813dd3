/* The routes that take a spec: a dry run, a submission, and an update of a waiting job.
 *
 * A submission reads the spec, plans its links to earlier jobs, checks that some cluster could run
 * it, stores the job, and places it, all in the request's transaction. */
#include <string.h>

#include "api/api.h"
#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/model/gpu.h"
#include "berth/model/shared_spec.h"
#include "core/placement/data_sets.h"
#include "core/placement/defaults.h"
#include "core/placement/reasons.h"
#include "jobs/apply.h"
#include "jobs/lab.h"
#include "jobs/links.h"
#include "jobs/placer.h"
#include "store/agents.h"
#include "store/blobs.h"
#include "store/data_sets.h"
#include "store/history.h"
#include "store/job_status.h"
#include "store/placement_queue.h"
#include "store/reruns.h"
#include "store/signatures.h"
#include "store/specs.h"
#include "store/trees.h"

#define BURST_MS 100

/* A request's spec, with all that comes with it. */
struct submission {
    struct spec spec;
    struct secrets secrets;
    struct job_signature signature;
    struct link_plan links;
    struct job_set set; /* the spec as placement sees it */
    struct texts notes; /* for the submitter to read */
};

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

static struct job_set job_set_for(const struct request *req, const struct spec *spec,
                                  const char *signer)
{
    return (struct job_set){
        .user_id = req->caller.user_id,
        .user = req->caller.user,
        .project = spec->project,
        .resources = spec->resources,
        .clusters = spec->clusters,
        .needs = spec_needs(req->arena, spec),
        .policy = spec->policy,
        .signer = signer,
    };
}

/* Loads the set's data, and refuses a version that its owner cannot have. */
static int load_data(struct request *req, struct job_set *set, bool is_new, struct error *err)
{
    FOR_EACH (name, set->needs.data)
        if (!strchr(*name, '/') != !data_is_version(*name))
            return fail(err, ERROR_INVALID,
                        "a spec names a data set as OWNER/NAME:VERSION; GET "
                        "/v1/data/references?names=%s gives that",
                        *name);
    if (store_data_needs(req->tx, set, err) < 0)
        return -1;
    FOR_EACH (need, set->data) {
        const char *problem = data_why_unusable(req->arena, need, is_new);

        if (problem)
            return fail(err, ERROR_REFUSED, "%s", problem);
    }
    return 0;
}

/* POST /v1/placements */
int api_job_try(struct request *req, struct error *err)
{
    struct choice_views views = { 0 };
    const char *signer = NULL;
    struct spec spec;
    struct lab lab;

    if (read_spec(req, &spec, err) < 0
        || links_plan(req->tx, req->caller.user_id, 0, &spec, &(struct link_plan){ 0 }, err) < 0
        || request_query(req, "signer", parse_signing_key, &signer, err) < 0
        || lab_load(req->tx, req->caller.user_id, &lab, err) < 0)
        return -1;
    struct job_set set = job_set_for(req, &spec, signer);

    if (load_data(req, &set, true, err) < 0 || defaults_fill_in(req->arena, &lab, &set, err) < 0)
        return -1;
    struct choices choices = placement_rank(req->arena, &lab, &set);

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

/* Agents verify a signature themselves. The server checks it to give an early error, and because
 * placement goes by the signer. */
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

static int read_submission(struct request *req, struct submission *new, struct error *err)
{
    *new = (struct submission){ 0 };
    if (read_spec(req, &new->spec, err) < 0 || read_secrets(req, &new->spec, &new->secrets, err) < 0
        || read_signature(req, &new->signature, err) < 0)
        return -1;
    new->set = job_set_for(req, &new->spec, new->signature.key);
    return 0;
}

/* Fills in the submission's defaults, and refuses the submission if no cluster could run it. */
static int check_placeable(struct request *req, struct submission *new, const struct lab *lab,
                           struct error *err)
{
    if (defaults_fill_in(req->arena, lab, &new->set, err) < 0)
        return -1;
    struct choices choices = placement_rank(req->arena, lab, &new->set);

    new->notes = defaults_notes(req->arena, &new->set, choices);
    return placement_check(req->arena, choices, err);
}

static struct texts notes_of(struct arena *arena, const struct submission *new)
{
    const struct resources *settled = &new->set.resources;
    struct texts notes = { 0 };

    if (!new->spec.resources.time_s)
        LIST_ADD(
            arena, notes,
            text_format(arena,
                        "its time limit is %s, the default where it can run; --time sets another",
                        format_duration(arena, settled->time_s)));
    if (new->spec.needs.lines.gpus_unsaid && settled->gpus > 0)
        LIST_ADD(arena, notes, "it takes whole nodes with all their GPUs; --gpus says otherwise");
    FOR_EACH (id, new->links.same_name_jobs)
        LIST_ADD(
            arena, notes,
            text_format(arena, "as a singleton it comes after %s", reference_name(arena, *id)));
    texts_add_all(arena, &notes, new->notes);
    return notes;
}

/* With status=1 in the query, the receipt of a single job says what has become of it. */
static int add_status(struct request *req, const struct created_jobs *made, json_t *receipt,
                      struct error *err)
{
    struct job_view job;
    int64_t is_wanted = 0;

    if (request_query(req, "status", parse_natural, &is_wanted, err) < 0)
        return -1;
    if (!is_wanted || made->group_id)
        return 0;
    if (store_job_view(req->tx, made->ids.items[0], &job, err) < 0)
        return -1;
    json_object_set_new(receipt, "status",
                        json_pack("{sI ss ss? ss?}", "id", (json_int_t)job.id, "state",
                                  job_state_names[job.state], "cluster", job.cluster, "reason",
                                  job.reason));
    return 0;
}

static int reply_creation(struct request *req, int status, const struct submission *new,
                          const struct created_jobs *made, struct error *err)
{
    const char *group = text_format(req->arena, "g%s", format_integer(req->arena, made->group_id));
    json_t *ids = json_array();

    FOR_EACH (id, made->ids)
        json_array_append_new(ids, json_integer(*id));
    json_t *receipt = json_keep(
        req->arena, json_pack("{so ss? sO}", "ids", ids, "group", made->group_id ? group : NULL,
                              "notes", texts_to_json(req->arena, notes_of(req->arena, new))));

    return add_status(req, made, receipt, err) < 0 ? -1 : reply_json(req, status, receipt);
}

/* Refuses another member's snapshot that contains credentials, since knowing its digest must not
 * give access to those. */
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

/* Makes SHARED, the lab's copy of the spec: without credentials, and with the defaults filled in.
 * WITH gets the spec's bytes to store, in which the defaults are not filled in. Returns true if the
 * spec had credentials, so that its exact bytes must be sealed. */
static bool make_shared(struct request *req, const struct submission *new, struct spec *shared,
                        struct submitted *with)
{
    *shared = new->spec;
    bool sealed = spec_make_shared(req->arena, shared, new->secrets.values);

    with->sent = sealed ? bytes_of(record_write(req->arena, &spec_schema, shared)) : req->body;
    with->signer = new->signature.key;
    shared->resources = new->set.resources;
    shared->policy.files_of = (struct texts){ 0 };
    texts_add_all(req->arena, &shared->policy.files_of, new->spec.policy.files_of);
    FOR_EACH (id, new->links.same_name_jobs)
        texts_add_once(req->arena, &shared->policy.files_of, reference_text(req->arena, *id));
    return sealed;
}

/* Stores the sealed spec and the secrets, which only the job's owner and agent may read, and the
 * signature. */
static int store_secrets_and_signature(struct request *req, const struct submission *new,
                                       bool sealed, const struct created_jobs *made,
                                       struct error *err)
{
    struct tx *tx = req->tx;
    bool has_secrets = new->secrets.values.count > 0;

    if ((sealed
         && store_spec_seal(tx, made->ids.items[0], req->body, new->spec.credentials.archive, err)
                < 0)
        || (has_secrets && store_secrets_add(tx, made->ids.items[0], &new->secrets, err) < 0)
        || store_signature_add(tx, made->ids.items[0], &new->signature, err) < 0)
        return -1;
    return sealed || has_secrets || new->spec.private ? store_lineage_claim(tx, &req->caller, err)
                                                      : 0;
}

static int store_submission(struct request *req, const struct submission *new,
                            const char *request_class, struct created_jobs *made, struct error *err)
{
    const struct spec *spec = &new->spec;
    struct submitted with = { .request_class = request_class };
    struct spec shared;
    bool sealed = make_shared(req, new, &shared, &with);

    if (require_tree(req, spec->files, &with.tree_id, err) < 0
        || require_archive(req, spec->snapshot, true, err) < 0
        || require_archive(req, spec->credentials.archive, true, err) < 0
        || store_data_use(req->tx, spec->needs.data, err) < 0
        || store_jobs_add(req->tx, &req->caller, &shared, with, made, err) < 0
        || links_store(req->tx, spec, &new->links, made, err) < 0)
        return -1;
    return store_secrets_and_signature(req, new, sealed, made, err);
}

/* If a single job's request class already has a waiting job, the new job is stored but not placed,
 * and so needs no lock. In a burst of such jobs, only the first in each BURST_MS is checked against
 * the clusters. A script with a scheduler's header is always checked, since its owner may need
 * notes on the header. Any other submission is placed at once. */
static int create_job(struct request *req, struct submission *new, struct created_jobs *made,
                      struct error *err)
{
    struct tx *tx = req->tx;
    const char *request_class =
        tasks_make_group(&new->spec.tasks) ? NULL : job_set_request_class(req->arena, &new->set);
    struct newest_of_class newest = { 0 };
    int is_behind = request_class ? store_newest_of_class(tx, request_class, &newest, err) : 0;
    struct lab lab;

    if (is_behind < 0 || (!is_behind && db_lock(tx, err) < 0))
        return -1;
    if (newest.submitted_at / BURST_MS == clock_now() / BURST_MS
        && !new->spec.needs.lines.scheduler)
        new->set.resources = newest.resources;
    else if ((is_behind ? lab_load_as_surveyed : lab_load)(tx, req->caller.user_id, &lab, err) < 0
             || check_placeable(req, new, &lab, err) < 0)
        return -1;
    if (store_submission(req, new, request_class, made, err) < 0
        || (new->links.counterparts.count > 0 && pubsub_publish(tx, TOPIC_PLACEMENT, err) < 0))
        return -1;
    return is_behind ? 0 : placer_place(tx, &lab, (struct reference){ made->ids.items[0] }, err);
}

/* POST /v1/jobs */
int api_job_submit(struct request *req, struct error *err)
{
    struct submission new;
    struct reference earlier = { 0 };
    struct created_jobs made;

    if (request_query(req, "rerun_of", parse_reference, &earlier, err) < 0
        || read_submission(req, &new, err) < 0 || load_data(req, &new.set, true, err) < 0
        || links_plan(req->tx, req->caller.user_id, 0, &new.spec, &new.links, err) < 0
        || check_snapshot(req, new.spec.snapshot, err) < 0 || create_job(req, &new, &made, err) < 0
        || ((earlier.job || earlier.group)
            && store_reruns_add(req->tx, req->caller.user_id, earlier, &made, err) < 0))
        return -1;
    return reply_creation(req, 201, &new, &made, err);
}

/* The parts of a spec that an update cannot change, because the job's rows, files and earlier
 * messages were made from them. */
static struct spec fixed_parts(struct arena *arena, const struct spec *spec)
{
    struct spec parts = { .files = spec->files,
                          .snapshot = spec->snapshot,
                          .start = spec->start,
                          .chdir = spec->chdir,
                          .credentials = spec->credentials,
                          .tasks = spec->tasks,
                          .policy = { .from = spec->policy.from,
                                      .interactive = spec->policy.interactive,
                                      .after_each = spec->policy.after_each } };

    if (parts.tasks.array && !parts.tasks.chain) /* the limit after '%' can change */
        parts.tasks.array = text_until(arena, parts.tasks.array, "%");
    return parts;
}

static struct policy links_of(const struct policy *policy)
{
    return (struct policy){ .after = policy->after,
                            .after_any = policy->after_any,
                            .after_fail = policy->after_fail,
                            .singleton = policy->singleton,
                            .files_of = policy->files_of,
                            .continues = policy->continues,
                            .takes = policy->takes };
}

/* Fails unless the job can be updated to the NEW spec. Returns 1 if its links to earlier jobs must
 * be planned again. */
static int check_change(struct request *req, struct reference id, const struct job_status *status,
                        const struct spec *new, struct error *err)
{
    struct stored_spec stored;
    struct spec old;

    if (status->user_id != req->caller.user_id)
        return fail(err, ERROR_FORBIDDEN, "that job is %s's; only they can update it",
                    status->user);
    if (status->has_started)
        return fail(err, ERROR_CONFLICT,
                    "it has started; cancel it, and `berth rerun` it with the change");
    if (store_spec(req->tx, id, &stored, err) < 0
        || record_read(req->arena, &spec_schema, stored.exact, &old, err) < 0)
        return -1;
    struct spec before = fixed_parts(req->arena, &old), after = fixed_parts(req->arena, new);
    struct policy old_links = links_of(&old.policy), new_links = links_of(&new->policy);
    bool has_other_links = !record_equal(&policy_schema, &old_links, &new_links);

    if (!record_equal(&spec_schema, &before, &after) || (has_other_links && status->has_task_links))
        return fail(err, ERROR_REFUSED,
                    "a job keeps its files, its folder and its tasks, and tasks keep the tasks "
                    "that they wait for; use `berth rerun`");

    return has_other_links || (new->policy.singleton && !status->has_task_links);
}

/* POST /v1/jobs/{id}/update, and /v1/groups/{id}/update */
int api_update(struct request *req, struct error *err)
{
    struct tx *tx = req->tx;
    struct job_status status;
    struct submission new;
    struct submitted with = { 0 };
    struct reference id;
    struct series series;
    struct spec shared;
    struct lab lab;
    int relinks = read_changeable_job(req, "update", &id, &status, err) < 0
                          || read_submission(req, &new, err) < 0
                      ? -1
                      : check_change(req, id, &status, &new.spec, err);

    if (relinks < 0
        || (relinks
            && links_plan(tx, status.user_id, status.lead_id, &new.spec, &new.links, err) < 0)
        || load_data(req, &new.set, false, err) < 0 || lab_load(tx, status.user_id, &lab, err) < 0
        || check_placeable(req, &new, &lab, err) < 0)
        return -1;
    if (status.is_seated)
        return fail(err, ERROR_CONFLICT,
                    "a scheduler has it; hold it first, until it has left that queue");
    struct created_jobs made = { { &status.lead_id, 1 }, status.group_id };
    bool sealed = make_shared(req, &new, &shared, &with);

    if (series_read(req->arena, &shared, &series, err) < 0
        || apply_new_spec(tx, &status, &series, with, relinks, err) < 0
        || store_secrets_and_signature(req, &new, sealed, &made, err) < 0
        || (relinks && links_store(tx, &new.spec, &new.links, &made, err) < 0)
        || placer_place_now(tx, status.user_id, id, err) < 0)
        return -1;
    return reply_creation(req, 200, &new, &made, err);
}
