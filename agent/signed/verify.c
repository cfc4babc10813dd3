#include "signed/verify.h"

#include <inttypes.h>
#include <string.h>

#include "berth/base/crypto.h"
#include "berth/batch/render.h"
#include "berth/os/file.h"
#include "signed/signed_runs.h"

#define RECORD struct verified_order
const struct schema verified_order_schema =
    STRICT_SCHEMA(FIELD(id), FIELD(key), FIELD(nonce), FIELD(signed_ms), FIELD(runs), FIELD(pack),
                  MAYBE_FIELD(task));
#undef RECORD

static int check_signer(struct arena *arena, const struct agent *agent, const char *key,
                        int64_t signed_ms, struct error *err)
{
    if (!key)
        return fail(err, ERROR_REFUSED, "it is not signed, and this agent runs only signed jobs");
    if (agent->profile.signers.count > 0 && !texts_have(agent->profile.signers, key))
        return fail(err, ERROR_REFUSED,
                    "its key is not among the `signers` of the agent's profile");
    return signature_check_age(arena, signed_ms, clock_now(), err);
}

int verify_spec(struct arena *arena, const struct agent *agent, const struct signed_job *job,
                struct spec *spec, struct error *err)
{
    if (check_signer(arena, agent, job->signature.key, job->signature.signed_ms, err) < 0
        || signature_verify(arena, job, err) < 0)
        return -1;
    if (record_read(arena, &spec_schema, job->spec, spec, err) < 0)
        return fail_within(err, "this agent cannot read the job");
    return 0;
}

/* Each wrong_ function names the part of an order that differs from the signed job, or gives
 * NULL. */

static const char *wrong_cluster(const struct agent *agent, const struct spec *spec)
{
    bool is_named = texts_find_any_case(spec->clusters, agent->identity.cluster);

    return spec->clusters.count > 0 && !is_named ? "cluster" : NULL;
}

/* The files in a job's folder are code, like its script. So a job may run in another job's folder
 * only if this agent used that folder for an earlier run of the same job, or for the job that the
 * signature names in `from`. */
static const char *wrong_folder(struct arena *arena, const struct agent *agent,
                                struct verify_input input)
{
    const struct job_signature *signature = input.signature;
    const struct order *order = input.order;
    const char *folder = text_or(order->pinned_folder, input.spec->chdir);

    if (!order->pinned_folder && !signature->from && !input.spec->policy.from)
        return NULL;
    const char *real = folder && *folder == '/' ? path_real(arena, folder) : NULL;
    bool resumes = order->pinned_folder && input.spec->policy.resume && !order->pack
                   && signed_runs_ran_in(arena, agent, signature->nonce, &order->task, real);
    bool follows = signature->from && signed_runs_ran_in(arena, agent, signature->from, NULL, real);

    return resumes || follows ? NULL : "folder";
}

/* These values are checked since on PBS they could carry further options, such as a prologue or
 * files to fetch. */
static const char *wrong_site_options(const struct offer *offer, const struct needs *needs,
                                      const struct site_options *site_options)
{
    bool knows_qos = !site_options->qos || text_equal(site_options->qos, needs->site.qos);

    FOR_EACH (qos, offer->qos)
        knows_qos |= text_equal(site_options->qos, qos->name);
    if (!knows_qos)
        return "QoS";
    if (site_options->group_list && !text_equal(site_options->group_list, needs->site.group_list))
        return "group_list";
    if (site_options->avoid && strchr(site_options->avoid, '/')) /* Slurm would read that file */
        return "list of nodes to avoid";
    const char *usual = text_or(
        offer->account, offer->needs_account || (needs->site.account && site_options->account)
                            ? offer->default_account
                            : NULL);

    if (!text_equal(site_options->account, text_or(needs->account, usual))
        && (needs->account || !site_options->account
            || !text_equal(site_options->account, needs->site.account)))
        return "account";
    return NULL;
}

/* Whether SHAPE is what the job asks for. The server may choose the time limit if the job names
 * none, and the GPUs if the job takes whole nodes and names none. */
static bool has_shape(const struct shape *shape, const char *scheduler, const struct offer *offer,
                      const struct spec *spec)
{
    const struct header_lines *lines = &spec->needs.lines;
    struct resources asked = spec->resources;

    if (shape->nodes < asked.nodes
        || shape->nodes > MAX(lines->most_nodes, asked.nodes ? asked.nodes : MAX(1, asked.tasks)))
        return false;
    asked = resources_on(shape->nodes, scheduler, offer, &asked, lines);
    if (!asked.time_s && (!offer->max_time_s || shape->time_s <= offer->max_time_s))
        asked.time_s = shape->time_s;
    if (lines->gpus_unsaid && shape->gpus > 0) {
        asked.gpus = shape->gpus;
        asked.whole_nodes = true;
    }
    struct shape due = shape_on(shape->nodes, offer, &asked);

    due.site_options = shape->site_options;
    due.expected = shape->expected;
    return record_equal(&shape_schema, shape, &due);
}

/* The profile or the cluster may have changed since the survey that the server went by. So a
 * mismatch is ERROR_CONFLICT, which returns the job to be placed again. */
static int check_offer(struct verify_input input, struct error *err)
{
    const struct order *order = input.order;
    const struct offer *offer = offer_named(input.survey->offers, order->offer->name);
    const char *wrong =
        !offer || !text_equal(offer->gres, order->offer->gres)
                || !text_equal(offer->feature, order->offer->feature)
                || offer->ignores_memory != order->offer->ignores_memory
            ? "offer"
        : !has_shape(order->shape, input.survey->scheduler, offer, input.spec)
            ? "size or time limit"
            : wrong_site_options(offer, &input.spec->needs, &order->shape->site_options);

    return wrong
               ? fail(err, ERROR_CONFLICT,
                      "the server's order has another %s than the signed job and the profile give",
                      wrong)
               : 0;
}

static bool has_task(const struct series *series, int64_t task)
{
    FOR_EACH (each, series->task_indices)
        if (*each == task)
            return true;
    return series->task_indices.count == 0 && task == NONE;
}

static int refuse_mismatch(const char *part, struct error *err)
{
    return fail(err, ERROR_REFUSED, "the server's order has another %s than the signed job", part);
}

/* Lists the tasks that the order's permit is for, by seat. Each must have a run left. */
static int check_runs(struct arena *arena, const struct agent *agent,
                      const struct verified_order *verified_order, const struct order *order,
                      const struct spec *spec, struct indices *tasks, struct error *err)
{
    struct series series;

    *tasks = (struct indices){ 0 };
    if (order->pack != verified_order->pack
        || (int64_t)order->seats.count > MAX(1, verified_order->pack))
        return refuse_mismatch("pack", err);
    if (!verified_order->pack)
        LIST_ADD(arena, *tasks, verified_order->task);
    else if (series_read(arena, spec, &series, err) < 0)
        return -1;
    for (size_t i = 0; verified_order->pack && i < order->seats.count; i++) {
        int64_t task = order->seats.items[i].task;
        bool twice = false;

        FOR_EACH (other, *tasks)
            twice |= *other == task;
        if (twice || !has_task(&series, task))
            return refuse_mismatch("task", err);
        LIST_ADD(arena, *tasks, task);
    }
    return signed_runs_check(arena, agent, verified_order, *tasks, err);
}

int verify_order(struct arena *arena, const struct agent *agent, struct verify_input input,
                 struct verified_order *verified_order, struct error *err)
{
    const struct job_signature *signature = input.signature;
    const struct order *order = input.order;
    const struct spec *spec = input.spec;
    struct indices tasks;
    struct series series;

    if (series_read(arena, spec, &series, err) < 0)
        return -1;
    const char *wrong = text_or(wrong_cluster(agent, spec), wrong_folder(arena, agent, input));

    if (order->pack > (series.task_indices.count > 0 ? MAX(1, spec->tasks.pack) : 0))
        wrong = "pack";
    if (!order->pack && !has_task(&series, order->task))
        wrong = "task";
    if (spec->needs.offer && !text_equal(spec->needs.offer, order->offer->name))
        wrong = "offer";
    if (!text_equal(secrets_digest(arena, input.secrets), signature->secrets))
        wrong = "value for a secret";
    if (wrong)
        return refuse_mismatch(wrong, err);
    *verified_order = (struct verified_order){
        .id = random_hex(arena, ATTEMPT_ID_LENGTH),
        .key = signature->key,
        .nonce = signature->nonce,
        .signed_ms = signature->signed_ms,
        .runs = 1 + spec->policy.retry + spec->policy.resume,
        .pack = order->pack,
        .task = order->task,
    };
    if (check_offer(input, err) < 0)
        return -1;
    /* Checked now too, so that an attempt which could never have its permit is not submitted. */
    return order->permit ? check_runs(arena, agent, verified_order, order, spec, &tasks, err) : 0;
}

int verified_order_count_runs(struct arena *arena, const struct agent *agent,
                              const struct verified_order *verified_order,
                              const struct order *order, const struct spec *spec,
                              const char *folder, struct error *err)
{
    struct indices tasks;

    if (check_signer(arena, agent, verified_order->key, verified_order->signed_ms, err) < 0
        || check_runs(arena, agent, verified_order, order, spec, &tasks, err) < 0)
        return -1;
    return signed_runs_add(arena, agent, verified_order, tasks, folder, err);
}
