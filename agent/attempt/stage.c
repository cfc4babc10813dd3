/* Staging is a chain of steps: fetch the job from the server, check the order against the profile
 * and any signature, wait for its environment, bring the job's files into the cache, and write what
 * the scheduler needs. The rest, which finish() writes, is needed only when the job starts. For an
 * attempt without a permit, which may never run, the rest is left to stage_rest(). */
#include "attempt/stage.h"

#include <errno.h>
#include <unistd.h>

#include "attempt/data_paths.h"
#include "attempt/environment.h"
#include "attempt/gate.h"
#include "attempt/news.h"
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
#include "scheduler/command.h"

#define FEW_FILES 100
#define QUICK_FILES 10000
#define QUICK_BYTES (64 * MIB)

extern const struct embedded_file wrapper_files[];

struct staging {
    struct arena *arena;
    const struct agent *agent;
    struct client *client;
    const struct order *order;
    const char *folder;

    /* `sent` is the spec as the server has it, and `spec` has one task's values filled in. */
    struct spec sent, spec;
    struct secrets secrets;
    struct texts credentials; /* credentials among its variables, which are passed like secrets */
    struct signed_job signed_job; /* with `signers` */
    struct batch batch;
    struct seat_setup seat_setup;
    const char *build; /* the folder of its built environment, or NULL */
};

static const char *route(const struct staging *staging, const char *what)
{
    return text_format(staging->arena, "/v1/agent/attempts/%s/%s", staging->order->attempt_id,
                       what);
}

static const char *in_folder(const struct staging *staging, const char *name)
{
    return path_join(staging->arena, staging->folder, name);
}

static int fetch(const struct staging *staging, const char *what, const struct schema *schema,
                 void *record, struct error *err)
{
    struct call call = { .path = route(staging, what) };

    if (client_call(staging->client, staging->arena, &call, err) < 0)
        return fail(err, ERROR_UNAVAILABLE, "%s", err->text);
    if (record_read(staging->arena, schema, call.answer, record, err) < 0)
        return fail_within(err, "this agent cannot read the job");
    return 0;
}

/* The offer is taken from the profile: the server chooses among the offers, but cannot invent
 * one. */
static int choose_offer(const struct staging *staging, struct launch *launch, struct error *err)
{
    const struct offer *wanted = staging->order->offer;
    const struct offer *known = offer_named(staging->agent->profile.offers, wanted->name);

    if (!known)
        return fail(err, ERROR_REFUSED,
                    "the agent's profile no longer has this partition and GPU type");
    if (known->prepare == PREPARES_ON_LOGIN && !staging->spec.needs.prepare)
        return fail(err, ERROR_REFUSED, "only `berth prepare` may run on the login node");
    struct offer *offer = arena_copy(staging->arena, known, sizeof *known);

    /* The feature, ignores_memory and a gres that the profile lacks were worked out by our survey,
     * and come back in the order. */
    offer->gres = text_or(offer->gres, wanted->gres);
    offer->feature = wanted->feature;
    offer->ignores_memory = wanted->ignores_memory;
    launch->offer = offer;
    return offer_check(offer, err) < 0 ? -1 : site_options_check(&launch->shape->site_options, err);
}

/* Writes a script that the user runs over ssh. It sets the environment of the scheduler's commands,
 * which an ssh session may lack. */
static int write_ssh_script(const struct staging *staging, const char *name, const char *command,
                            struct error *err)
{
    struct arena *arena = staging->arena;
    struct texts environment = scheduler_environment(arena, &staging->agent->profile);
    struct buf script = { .arena = arena };

    buf_printf(&script, "unset \"${!SLURM_@}\" \"${!SRUN_@}\"\n");
    FOR_EACH (variable, environment)
        buf_printf(&script, "export %s\n", text_quote(arena, *variable));
    buf_printf(&script, "cd %s && %s\n", text_quote(arena, in_folder(staging, "work")), command);
    return file_write(in_folder(staging, name), buf_bytes(&script), 0600, err);
}

static int save_for_tasks(const struct staging *staging, struct error *err)
{
    struct spec keyless = staging->sent;

    keyless.credentials = (struct credential_files){ 0 };
    const char *spec = record_write(staging->arena, &spec_schema, &keyless);
    const char *order = record_write(staging->arena, &order_schema, staging->order);

    if (file_write(in_folder(staging, SPEC_FILE), bytes_of(spec), 0600, err) < 0)
        return -1;
    return file_write(in_folder(staging, ORDER_FILE), bytes_of(order), 0600, err);
}

/* wrapper.sh, with each `source` command that starts a line replaced by the text of its file. A
 * queued attempt then has only one file for the wrapper; sites limit the number of files. */
static struct bytes joined_wrapper(struct arena *arena)
{
    struct bytes text = embedded_text(wrapper_files, "wrapper.sh");

    for (const struct embedded_file *file = wrapper_files; file->name; file++)
        bytes_replace(arena, &text,
                      text_format(arena, "\nsource \"${BASH_SOURCE[0]%%/*}/%s\"", file->name),
                      text_format(arena, "\n%s", file->text));
    return text;
}

/* The site may purge files while the job is queued. So the wrapper begins by checking the job's
 * environment and data sets. If it ends there, the attempt is returned, and the next one repairs
 * them. */
static int write_wrapper(const struct staging *staging, struct error *err)
{
    struct arena *arena = staging->arena;
    struct data_lines data;

    if (data_paths_lines(arena, staging->agent, staging->order->attempt_id, &staging->spec.needs,
                         &data, err)
        < 0)
        return -1;
    const char *text = text_format(
        arena, "news=%s\n%s%s%s", text_quote(arena, news_folder(arena, staging->agent)),
        environment_check_lines(arena, staging->build), data.checks, joined_wrapper(arena).data);

    return file_write(in_folder(staging, "wrapper.sh"), bytes_of(text), 0644, err);
}

static int write_stand_ins(const struct staging *staging, struct error *err)
{
    struct texts names = batch_stand_ins(staging->arena, &staging->batch);
    const char *bin = in_folder(staging, "bin");

    if (names.count > 0 && folder_make(staging->arena, bin, 0700, err) < 0)
        return -1;
    FOR_EACH (name, names)
        if (file_write(path_join(staging->arena, bin, *name),
                       embedded_text(wrapper_files, "stand_in.sh"), 0755, err)
            < 0)
            return -1;
    return 0;
}

static int write_batch(struct staging *staging, const struct launch *launch, struct error *err)
{
    struct arena *arena = staging->arena;
    struct batch *batch = &staging->batch;
    const char *script;

    batch->offer = launch->offer;
    batch->nonce = random_hex(arena, 8);
    if (batch_render(arena, batch, &script, err) < 0
        || (staging->spec.policy.interactive
            && write_ssh_script(staging, "enter",
                                batch_shell_command(arena, batch, launch->batch_path), err)
                   < 0)
        || (batch->pack && save_for_tasks(staging, err) < 0) || write_wrapper(staging, err) < 0)
        return -1;
    return file_write(launch->batch_path, bytes_of(script), 0755, err);
}

static int read_spec(struct staging *staging, struct error *err)
{
    if (staging->agent->profile.signers.count == 0)
        return fetch(staging, "spec", &spec_schema, &staging->sent, err);
    if (fetch(staging, "signature", &signed_job_schema, &staging->signed_job, err) < 0)
        return -1;
    return verify_spec(staging->arena, staging->agent, &staging->signed_job, &staging->sent, err);
}

/* A pooled attempt is checked with the values of its group's first task. */
static int read_job(struct staging *staging, struct error *err)
{
    const struct order *order = staging->order;

    if (order->shape->nodes < 1 || order->pack < 0 || order->pack > LIMIT_PACK)
        return fail(err, ERROR_INVALID, "the order has no nodes, or too many tasks");
    if (read_spec(staging, err) < 0)
        return -1;
    if (staging->sent.masked)
        return fail(err, ERROR_REFUSED,
                    "the server no longer has its credentials; submit it again");
    if (spec_check(&staging->sent, err) < 0)
        return -1;
    staging->credentials = spec_take_credentials(staging->arena, &staging->sent);
    if (batch_for(staging->arena, staging->agent, order, &staging->sent,
                  order->pack ? 0 : order->task, &staging->batch, err)
        < 0)
        return -1;
    staging->spec = *staging->batch.spec;
    if (staging->spec.policy.interactive && !batch_opens_shells(staging->batch.scheduler))
        return fail(err, ERROR_REFUSED, "this scheduler has no interactive jobs");
    if (staging->spec.secrets.count > 0
        && fetch(staging, "secrets", &secrets_schema, &staging->secrets, err) < 0)
        return -1;
    if (staging->spec.secrets.count > 0 && staging->secrets.values.count == 0)
        return fail(err, ERROR_REFUSED,
                    "the server no longer has its secrets; `berth rerun` sends them again");
    return secrets_check(&staging->spec, &staging->secrets, err);
}

static int verify_if_signed(const struct staging *staging, const struct survey *survey,
                            struct verified_order *verified_order, struct error *err)
{
    struct verify_input verify_input = { staging->order, &staging->sent,
                                         &staging->signed_job.signature, &staging->secrets,
                                         survey };

    if (staging->agent->profile.signers.count == 0)
        return 0;
    /* A folder that was staged before may have a permit in it. That happens if the server repeats
     * an attempt id whose gate has been purged. */
    if (file_check(in_folder(staging, "work"), err) != 0
        || file_check(in_folder(staging, "permit"), err) != 0)
        return fail(err, ERROR_CONFLICT, "its folder has been staged before");
    return verify_order(staging->arena, staging->agent, verify_input, verified_order, err);
}

static int set_up_seats(struct staging *staging, struct error *err)
{
    struct arena *arena = staging->arena;
    const struct spec *spec = &staging->spec;
    struct seat_setup *seat_setup = &staging->seat_setup;

    *seat_setup = (struct seat_setup){ arena,
                                       staging->agent,
                                       staging->client,
                                       staging->order,
                                       staging->folder,
                                       &staging->sent,
                                       spec,
                                       arena_copy(arena, spec->script.data, spec->script.size) };
    if (spec->script.data && is_for_a_shell(arena, spec))
        seat_setup->script =
            aliases_apply(arena, &staging->agent->profile.aliases, seat_setup->script);
    texts_add_all(arena, &seat_setup->secrets, staging->secrets.values);
    texts_add_all(arena, &seat_setup->secrets, staging->credentials);
    if (folder_make(arena, path_parent(arena, staging->folder), 0700, err) < 0)
        return -1;
    return agent_claim_work_dir(arena, staging->agent, err);
}

static int gather(struct staging *staging, struct error *err)
{
    return gather_files(staging->arena, staging->agent, staging->client, staging->order,
                        &staging->spec, &staging->seat_setup.plan, err);
}

const char *const wrapper_parts[] = { "gpu_shares.sh", "log_writer.pl", "sampler.sh", "signals.sh",
                                      "time_limit.sh", "usage.sh",      NULL };

static int write_wrapper_parts(const struct staging *staging, struct error *err)
{
    for (const char *const *name = wrapper_parts; *name; name++)
        if (file_write(in_folder(staging, *name), embedded_text(wrapper_files, *name), 0644, err)
            < 0)
            return -1;
    return 0;
}

/* `attach` gets the scheduler's id, the node and the job's `work`, all as the server names them. So
 * it takes only the number of the seat from that path, and never runs a file outside the attempt's
 * folder. Without the wrapper's file `shell`, as on a full disk, it opens a plain login shell. */
static const char *attach_command(const struct staging *staging)
{
    return text_format(
        staging->arena,
        "seat=%s && { [[ ! $3 =~ (/seat\\.[0-9]+)/work$ ]] || seat+=${BASH_REMATCH[1]}; } &&\n"
        "shell=$seat/shell && { [[ -s $shell ]] || shell=-l; } &&\n%s",
        text_quote(staging->arena, staging->folder),
        batch_attach_command(staging->arena, staging->batch.scheduler, "\"$1\"", "\"$2\"", "\"$3\"",
                             "\"$shell\""));
}

/* Writes all that a job needs only once it starts, and then removes `unfinished`. */
static int finish(const struct staging *staging, struct error *err)
{
    const char *mark = in_folder(staging, UNFINISHED_FILE);

    if (seats_fill(&staging->seat_setup, err) < 0
        || write_ssh_script(staging, "attach", attach_command(staging), err) < 0
        || write_wrapper_parts(staging, err) < 0 || write_stand_ins(staging, err) < 0)
        return -1;
    return unlink(mark) < 0 && errno != ENOENT ? fail_errno(err, "cannot remove %s", mark) : 0;
}

/* Whether to build the job's folder after sbatch. Never for an interactive job, or for a job that
 * runs in an existing folder (LINK). Otherwise always for an attempt without a permit, which may
 * never run. An attempt with a permit gets its folder before sbatch, so that it needs no agent to
 * start. The exception is a folder of many files that are all in the cache: that is built soon
 * after sbatch, so that the job enters the queue earlier. */
static bool finishes_later(const struct staging *staging, const char *link)
{
    const struct plan *plan = &staging->seat_setup.plan;
    size_t files = plan->merged.files.count;

    if (link || staging->spec.policy.interactive)
        return false;
    return !staging->order->permit
           || (plan->was_cached && files > FEW_FILES && files <= QUICK_FILES
               && manifest_bytes(plan->merged.files) <= QUICK_BYTES);
}

/* Writes the permit, except with `signers`: the watch loop then writes it, since only that loop
 * counts signed runs. The watch loop also writes the permit of a folder that is built after
 * sbatch. */
static int give_permit(const struct staging *staging, struct error *err)
{
    if (staging->agent->profile.signers.count > 0)
        return 0;
    return permit_deliver(staging->arena, staging->agent, staging->order,
                          &(struct verified_order){ 0 }, staging->folder, err);
}

static int stage_folder(struct staging *staging, const struct launch *launch, struct error *err)
{
    const char *link;

    if (folder_make(staging->arena, staging->folder, 0700, err) < 0
        || environment_link(&staging->seat_setup, staging->build, err) < 0
        || seats_prepare(&staging->seat_setup, &link, err) < 0
        || (link
            && outputs_save_bounds(staging->arena, staging->folder, link, staging->spec.fetch, err)
                   < 0)
        || write_batch(staging, launch, err) < 0)
        return -1;
    if (finishes_later(staging, link))
        return file_write(in_folder(staging, UNFINISHED_FILE), bytes_of(""), 0600, err);
    return finish(staging, err) < 0 ? -1 : give_permit(staging, err);
}

int stage_attempt(struct arena *arena, const struct agent *agent, struct client *client,
                  const struct order *order, const struct survey *survey, struct launch *launch,
                  struct submission *submission, struct error *err)
{
    const char *folder = batch_folder(arena, agent->profile.work_dir,
                                      format_integer(arena, order->job_id), order->attempt_id);
    struct staging *staging = arena_alloc(arena, sizeof *staging);

    *staging = (struct staging){ arena, agent, client, order, folder };
    *launch = (struct launch){ order->attempt_id, folder, path_join(arena, folder, "batch"),
                               .shape = order->shape };
    if (read_job(staging, err) < 0 || choose_offer(staging, launch, err) < 0
        || verify_if_signed(staging, survey, &submission->verified_order, err) < 0
        || set_up_seats(staging, err) < 0)
        return -1;
    int waits = environment_require(&staging->seat_setup, launch->offer, &staging->build, err);

    if (waits < 0 && err->kind == ERROR_REFUSED)
        submission->cause = DECLINED_AS_UNBUILT;
    if (waits != 0 || gather(staging, err) < 0)
        return waits > 0 ? 1 : -1;
    submission->by_user = staging->spec.policy.interactive;
    if (stage_folder(staging, launch, err) == 0)
        return 0;
    submission->cause = staging->seat_setup.is_only_lacking ? DECLINED_AS_LACKING : NULL;

    /* The job's files are removed, since they may be what filled the disk. */
    folder_remove(in_folder(staging, "work"), &(struct error){ 0 });
    return -1;
}

/* The job is fetched from the server a second time, and must be the one that was verified at
 * staging. */
static int check_same_job(const struct staging *staging,
                          const struct verified_order *verified_order, struct error *err)
{
    const struct job_signature *signature = &staging->signed_job.signature;

    if (staging->agent->profile.signers.count == 0)
        return 0;
    if (!verified_order->id)
        return fail(err, ERROR_CONFLICT, "it was staged before this agent had `signers`");
    if (!text_equal(signature->nonce, verified_order->nonce)
        || !text_equal(signature->key, verified_order->key)
        || !text_equal(secrets_digest(staging->arena, &staging->secrets), signature->secrets))
        return fail(err, ERROR_REFUSED,
                    "the server now gives another job than the signed one that was queued");
    return 0;
}

int stage_rest(struct arena *arena, const struct agent *agent, struct client *client,
               const struct order *order, const struct submission *submission, struct error *err)
{
    struct order in_a_copy = *order;
    struct staging staging = { arena, agent, client, &in_a_copy, submission->folder };

    in_a_copy.pinned_folder = NULL;
    if (read_job(&staging, err) < 0
        || check_same_job(&staging, &submission->verified_order, err) < 0
        || set_up_seats(&staging, err) < 0 || gather(&staging, err) < 0
        || finish(&staging, err) < 0)
        return -1;
    if (gate_closed_at(arena, submission->gate)) /* it was withdrawn meanwhile */
        secrets_erase(arena, submission->folder);
    return 0;
}
