#include "attempt/stage.h"

#include <errno.h>
#include <unistd.h>

#include "attempt/gate.h"
#include "attempt/outputs.h"
#include "attempt/permit.h"
#include "attempt/seats.h"
#include "attempt/secrets.h"
#include "berth/base/crypto.h"
#include "berth/base/embedded.h"
#include "berth/base/limits.h"
#include "berth/batch/render.h"
#include "berth/model/shared_spec.h"
#include "berth/os/file.h"
#include "preflight/aliases.h"
#include "preflight/job_env.h"

#define FEW_FILES 100
#define QUICK_FILES 10000
#define QUICK_BYTES (64 * MIB)

extern const struct embedded_file wrapper_files[];

struct stager {
    struct arena *arena;
    const struct agent *agent;
    struct client *client;
    const struct order *order;
    const char *folder;
    struct spec sent, spec; /* as the server has it, and with the values of a task */
    struct secrets secrets;
    struct texts credentials;     /* the variables that are given to the job as its secrets are */
    struct signed_job signed_job; /* with `signers` */
    struct batch batch;
    struct seating seating;
};

static const char *route(const struct stager *stager, const char *what)
{
    return text_format(stager->arena, "/v1/agent/attempts/%s/%s", stager->order->attempt_id, what);
}

static const char *in_folder(const struct stager *stager, const char *name)
{
    return path_join(stager->arena, stager->folder, name);
}

static int fetch(const struct stager *stager, const char *what, const struct schema *schema,
                 void *record, struct error *err)
{
    struct call call = { .path = route(stager, what) };

    if (client_call(stager->client, stager->arena, &call, err) < 0)
        return fail(err, ERROR_UNAVAILABLE, "%s", err->text);
    if (record_read(stager->arena, schema, call.answer, record, err) < 0)
        return fail_within(err, "this agent cannot read the job");
    return 0;
}

/* The offer is the profile's own: the server chooses among them, and cannot make one up. */
static int choose_offer(const struct stager *stager, struct launch *launch, struct error *err)
{
    const struct offer *wanted = &stager->order->offer;
    const struct offer *known = offer_named(stager->agent->profile.offers, wanted->name);

    if (!known)
        return fail(err, ERROR_REFUSED, "the agent's profile no longer has this offer");
    if (known->prepare == PREPARES_ON_LOGIN && !stager->spec.needs.prepare)
        return fail(err, ERROR_REFUSED, "only `berth prepare` may run on the login node");
    struct offer *offer = arena_copy(stager->arena, known, sizeof *known);

    offer->gres = text_or(offer->gres, wanted->gres); /* both as our survey found them */
    offer->feature = wanted->feature;
    offer->ignores_memory = wanted->ignores_memory;
    launch->offer = offer;
    return offer_check(offer, err) < 0 ? -1 : site_options_check(&launch->shape->site_options, err);
}

/* A script for the user's ssh, whose session may lack what the scheduler's commands need. */
static int write_door(const struct stager *stager, const char *name, const char *command,
                      struct error *err)
{
    struct arena *arena = stager->arena;
    struct texts environment = scheduler_environment(arena, &stager->agent->profile);
    struct buf script = { .arena = arena };

    buf_printf(&script, "unset \"${!SLURM_@}\" \"${!SRUN_@}\"\n");
    FOR_EACH (variable, environment)
        buf_printf(&script, "export %s\n", text_quote(arena, *variable));
    buf_printf(&script, "cd %s && %s\n", text_quote(arena, in_folder(stager, "work")), command);
    return file_write(in_folder(stager, name), buf_bytes(&script), 0600, err);
}

static int keep_for_tasks(const struct stager *stager, struct error *err)
{
    struct spec keyless = stager->sent;

    keyless.credentials = (struct credential_files){ 0 };
    const char *spec = record_write(stager->arena, &spec_schema, &keyless);
    const char *order = record_write(stager->arena, &order_schema, stager->order);

    if (file_write(in_folder(stager, SPEC_FILE), bytes_of(spec), 0600, err) < 0)
        return -1;
    return file_write(in_folder(stager, ORDER_FILE), bytes_of(order), 0600, err);
}

static struct bytes embedded(const char *name)
{
    const struct embedded_file *file = wrapper_files;

    while (!text_equal(file->name, name))
        file++;
    return bytes_of(file->text);
}

/* wrapper.sh, with the text of each file that it sources at the start of a line in place of that
 * line. A queued attempt then has one file for the wrapper, and sites limit the number of files. */
static struct bytes joined_wrapper(struct arena *arena)
{
    struct bytes text = embedded("wrapper.sh");

    for (const struct embedded_file *file = wrapper_files; file->name; file++)
        bytes_replace(arena, &text,
                      text_format(arena, "\nsource \"${BASH_SOURCE[0]%%/*}/%s\"", file->name),
                      text_format(arena, "\n%s", file->text));
    return text;
}

static int write_stand_ins(const struct stager *stager, struct error *err)
{
    struct texts names = batch_stand_ins(stager->arena, &stager->batch);
    const char *bin = in_folder(stager, "bin");

    if (names.count > 0 && folder_make(stager->arena, bin, 0700, err) < 0)
        return -1;
    FOR_EACH (name, names)
        if (file_write(path_join(stager->arena, bin, *name), embedded("stand_in.sh"), 0755, err)
            < 0)
            return -1;
    return 0;
}

static int write_batch(struct stager *stager, const struct launch *launch, struct error *err)
{
    struct arena *arena = stager->arena;
    struct batch *batch = &stager->batch;
    const char *script;

    batch->offer = launch->offer;
    batch->nonce = random_hex(arena, 8);
    if (batch_render(arena, batch, &script, err) < 0
        || (stager->spec.policy.interactive
            && write_door(stager, "enter", batch_shell_command(arena, batch, launch->batch_path),
                          err)
                   < 0)
        || (batch->pack && keep_for_tasks(stager, err) < 0)
        || file_write(in_folder(stager, "wrapper.sh"), joined_wrapper(arena), 0644, err) < 0)
        return -1;
    return file_write(launch->batch_path, bytes_of(script), 0755, err);
}

static int read_spec(struct stager *stager, struct error *err)
{
    if (stager->agent->profile.signers.count == 0)
        return fetch(stager, "spec", &spec_schema, &stager->sent, err);
    if (fetch(stager, "signature", &signed_job_schema, &stager->signed_job, err) < 0)
        return -1;
    return verified_order_read(stager->arena, stager->agent, &stager->signed_job, &stager->sent,
                               err);
}

/* A place is checked with the values of its group's first task. */
static int read_job(struct stager *stager, struct error *err)
{
    const struct order *order = stager->order;

    if (order->shape.nodes < 1 || order->pack < 0 || order->pack > LIMIT_PACK)
        return fail(err, ERROR_INVALID, "the order has no nodes, or too many seats");
    if (read_spec(stager, err) < 0)
        return -1;
    if (stager->sent.masked)
        return fail(err, ERROR_REFUSED,
                    "the server no longer has its credentials; submit it again");
    if (spec_check(&stager->sent, err) < 0)
        return -1;
    stager->credentials = spec_take_credentials(stager->arena, &stager->sent);
    if (batch_for(stager->arena, stager->agent, order, &stager->sent, order->pack ? 0 : order->task,
                  &stager->batch, err)
        < 0)
        return -1;
    stager->spec = *stager->batch.spec;
    if (stager->spec.policy.interactive && !batch_opens_shells(stager->batch.scheduler))
        return fail(err, ERROR_REFUSED, "this scheduler has no interactive jobs");
    if (stager->spec.secrets.count > 0
        && fetch(stager, "secrets", &secrets_schema, &stager->secrets, err) < 0)
        return -1;
    if (stager->spec.secrets.count > 0 && stager->secrets.values.count == 0)
        return fail(err, ERROR_REFUSED,
                    "the server no longer has its secrets; `berth rerun` sends them again");
    return secrets_check(&stager->spec, &stager->secrets, err);
}

static int seek_verified_order(const struct stager *stager, const struct survey *survey,
                               struct verified_order *verified_order, struct error *err)
{
    struct verify_input verify_input = { stager->order, &stager->sent,
                                         &stager->signed_job.signature, &stager->secrets, survey };

    if (stager->agent->profile.signers.count == 0)
        return 0;
    /* It may hold a permit, should the server repeat a token whose gate has been purged. */
    if (file_check(in_folder(stager, "work"), err) != 0
        || file_check(in_folder(stager, "permit"), err) != 0)
        return fail(err, ERROR_CONFLICT, "its folder has been staged before");
    return verified_order_issue(stager->arena, stager->agent, verify_input, verified_order, err);
}

static int gather(struct stager *stager, struct error *err)
{
    struct arena *arena = stager->arena;
    const struct spec *spec = &stager->spec;
    struct seating *seating = &stager->seating;

    *seating =
        (struct seating){ arena,          stager->agent,
                          stager->client, stager->order,
                          stager->folder, &stager->sent,
                          spec,           arena_copy(arena, spec->script.data, spec->script.size) };
    if (spec->script.data && is_for_a_shell(arena, spec))
        seating->script = aliases_apply(arena, &stager->agent->profile.aliases, seating->script);
    texts_add_all(arena, &seating->secrets, stager->secrets.values);
    texts_add_all(arena, &seating->secrets, stager->credentials);
    if (folder_make(arena, path_parent(arena, stager->folder), 0700, err) < 0
        || agent_claim_work_dir(arena, stager->agent, err) < 0)
        return -1;
    return gather_files(arena, stager->agent, stager->client, stager->order, spec, &seating->plan,
                        err);
}

/* The files that the wrapper reads only once it has its permit. */
static int write_wrapper_parts(const struct stager *stager, struct error *err)
{
    struct texts names = TEXTS("gpu_shares.sh", "log_writer.pl", "sampler.sh", "signals.sh",
                               "time_limit.sh", "usage.sh");

    FOR_EACH (name, names)
        if (file_write(in_folder(stager, *name), embedded(*name), 0644, err) < 0)
            return -1;
    return 0;
}

/* All that a job needs only once it starts. */
static int finish(const struct stager *stager, struct error *err)
{
    const char *attach =
        batch_attach_command(stager->arena, stager->batch.scheduler, "\"$1\"", "\"$2\"", "\"$3\"");
    const char *mark = in_folder(stager, UNFINISHED_FILE);

    if (seats_fill(&stager->seating, err) < 0 || write_door(stager, "attach", attach, err) < 0
        || write_wrapper_parts(stager, err) < 0 || write_stand_ins(stager, err) < 0)
        return -1;
    return unlink(mark) < 0 && errno != ENOENT ? fail_errno(err, "cannot remove %s", mark) : 0;
}

/* An attempt that has its permit gets its folder now, and then needs no agent to start. But many
 * files that are all in the cache are quickly built, and need not delay its place in the queue. */
static bool finishes_later(const struct stager *stager, const char *link)
{
    const struct plan *plan = &stager->seating.plan;
    size_t files = plan->merged.files.count;

    if (link || stager->spec.policy.interactive)
        return false;
    return !stager->order->permit
           || (plan->was_cached && files > FEW_FILES && files <= QUICK_FILES
               && manifest_bytes(plan->merged.files) <= QUICK_BYTES);
}

/* Or the watcher does: with `signers`, since it counts the run; and once the files are there. */
static int give_permit(const struct stager *stager, struct error *err)
{
    if (stager->agent->profile.signers.count > 0)
        return 0;
    return permit_deliver(stager->arena, stager->agent, stager->order,
                          &(struct verified_order){ 0 }, stager->folder, err);
}

static int stage_folder(struct stager *stager, const struct launch *launch, struct error *err)
{
    const char *link;

    if (folder_make(stager->arena, stager->folder, 0700, err) < 0
        || seats_prepare(&stager->seating, &link, err) < 0
        || (link
            && harvest_prepare(stager->arena, stager->folder, link, stager->spec.fetch, err) < 0)
        || write_batch(stager, launch, err) < 0)
        return -1;
    if (finishes_later(stager, link))
        return file_write(in_folder(stager, UNFINISHED_FILE), bytes_of(""), 0600, err);
    return finish(stager, err) < 0 ? -1 : give_permit(stager, err);
}

int stage_attempt(struct arena *arena, const struct agent *agent, struct client *client,
                  const struct order *order, const struct survey *survey, struct launch *launch,
                  struct submission *submission, struct error *err)
{
    const char *folder = batch_folder(arena, agent->profile.work_dir,
                                      format_integer(arena, order->job_id), order->attempt_id);
    struct stager *stager = arena_alloc(arena, sizeof *stager);

    *stager = (struct stager){ arena, agent, client, order, folder };
    *launch = (struct launch){ order->attempt_id, folder, path_join(arena, folder, "batch"),
                               .shape = &order->shape };
    if (read_job(stager, err) < 0 || choose_offer(stager, launch, err) < 0
        || seek_verified_order(stager, survey, &submission->verified_order, err) < 0
        || gather(stager, err) < 0)
        return -1;
    submission->by_user = stager->spec.policy.interactive;
    if (stage_folder(stager, launch, err) == 0)
        return 0;
    submission->cause = stager->seating.is_only_lacking ? DECLINED_AS_LACKING : NULL;
    folder_remove(in_folder(stager, "work"), &(struct error){ 0 }); /* it may fill the disk */
    return -1;
}

/* The server is asked for the job again, and must give the one that the warrant is for. */
static int check_same_job(const struct stager *stager, const struct verified_order *verified_order,
                          struct error *err)
{
    const struct job_signature *signature = &stager->signed_job.signature;

    if (stager->agent->profile.signers.count == 0)
        return 0;
    if (!verified_order->id)
        return fail(err, ERROR_CONFLICT, "it was staged before this agent had `signers`");
    if (!text_equal(signature->nonce, verified_order->nonce)
        || !text_equal(signature->key, verified_order->key)
        || !text_equal(secrets_digest(stager->arena, &stager->secrets), signature->secrets))
        return fail(err, ERROR_REFUSED,
                    "the server now gives another job than the signed one that was queued");
    return 0;
}

int stage_rest(struct arena *arena, const struct agent *agent, struct client *client,
               const struct order *order, const struct submission *submission, struct error *err)
{
    struct order in_a_copy = *order;
    struct stager stager = { arena, agent, client, &in_a_copy, submission->folder };

    in_a_copy.home = NULL;
    if (read_job(&stager, err) < 0 || check_same_job(&stager, &submission->verified_order, err) < 0
        || gather(&stager, err) < 0 || finish(&stager, err) < 0)
        return -1;
    if (gate_closed_at(arena, submission->gate)) /* it was withdrawn meanwhile */
        secrets_erase(arena, submission->folder);
    return 0;
}
