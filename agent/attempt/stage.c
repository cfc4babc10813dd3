#include "attempt/stage.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attempt/outputs.h"
#include "attempt/permit.h"
#include "attempt/secrets.h"
#include "attempt/snapshot_cache.h"
#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/base/embedded.h"
#include "berth/base/limits.h"
#include "berth/batch/render.h"
#include "berth/model/shared_spec.h"
#include "berth/net/transfer.h"
#include "berth/os/archive.h"
#include "berth/os/credential_archive.h"
#include "berth/os/file.h"
#include "preflight/aliases.h"
#include "preflight/job_env.h"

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
    int snapshot;           /* its file, once it is here */
    int credential_archive; /* the same; 0 if the job has none */
    const char *script;     /* with the profile's aliases */
    const char *link;       /* what `work` leads to, or NULL */
    bool unpacks_later;
};

static const char *route(const struct stager *stager, const char *what)
{
    return text_format(stager->arena, "/v1/agent/attempts/%s/%s", stager->order->token, what);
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
    launch->offer = offer;
    return offer_check(offer, err) < 0 ? -1 : terms_check(&launch->shape->terms, err);
}

/* A download that was cut off is still there, and goes on. */
static int download_snapshot(struct stager *stager, struct error *err)
{
    const char *path = in_folder(stager, "snapshot");
    struct transfer transfer = { stager->client, route(stager, "snapshot?") };

    stager->snapshot = transfer.fd =
        file_open(stager->arena, path, O_RDWR | O_CREAT | O_APPEND, 0600, err);
    if (transfer.fd < 0)
        return -1;
    return transfer_download(&transfer, stager->spec.snapshot, err);
}

static int download_credentials(struct stager *stager, struct error *err)
{
    struct transfer transfer = { stager->client, route(stager, "credentials?") };

    stager->credential_archive = transfer.fd = file_open_temporary(stager->arena, err);
    return transfer.fd < 0 ? -1
                           : transfer_download(&transfer, stager->spec.credentials.archive, err);
}

static int unpack_snapshot(const struct stager *stager, const char *work, struct error *err)
{
    if (folder_make(stager->arena, work, 0700, err) < 0)
        return -1;
    if (stager->credential_archive
        && credential_archive_unpack(stager->arena, stager->credential_archive,
                                     &stager->spec.credentials, work, err)
               < 0)
        return -1;
    if (!stager->spec.snapshot || stager->unpacks_later)
        return 0;
    return archive_unpack(stager->arena, stager->snapshot, work, err);
}

/* With `work` a link to it, all else treats a folder of the user's own like any other. */
static int link_folder(struct stager *stager, const char *work, struct error *err)
{
    struct arena *arena = stager->arena;
    const char *chdir = text_or(stager->order->home, stager->spec.chdir);
    const char *in_home = text_or(text_after(chdir, "~/"), chdir);
    const char *path = *chdir == '/' ? chdir
                                     : path_join(arena, text_or(getenv("HOME"), "/"),
                                                 text_equal(chdir, "~") ? "" : in_home);
    const char *real = path_real(arena, path);
    struct stat status;

    bool found = real && stat(real, &status) == 0;

    if (!found && (errno == EIO || errno == ESTALE))
        return fail_errno(err, "cannot look at %s", path);
    if (!found || !S_ISDIR(status.st_mode))
        return fail(err, ERROR_REFUSED, "there is no folder %s here", path);

    stager->link = real;
    return symlink(real, work) < 0 ? fail_errno(err, "cannot make %s", work) : 0;
}

static int write_script(const struct stager *stager, const char *seat, struct error *err)
{
    struct arena *arena = stager->arena;
    const struct spec *spec = &stager->spec;

    if (!spec->script.data)
        return 0;
    const char *place = batch_script_path(arena, spec, seat);
    const char *path =
        spec->chdir ? place : path_join(arena, path_join(arena, seat, "work"), place);

    int kept = stager->order->home && !spec->chdir ? file_check(path, err) : 0;

    if (kept != 0) /* from before it was resumed */
        return MIN(kept, 0);
    if (folder_make(arena, path_parent(arena, path), 0777, err) < 0
        || file_write(path, bytes_of(stager->script), 0755, err) < 0)
        return -1;
    archive_backdate(path);
    return 0;
}

static int write_surroundings(const struct stager *stager, const char *seat, struct error *err)
{
    struct arena *arena = stager->arena;
    const char *lines;

    if (surroundings_lines(arena, &stager->agent->profile, &stager->spec.needs, &lines, err) < 0
        || (*lines && file_write(path_join(arena, seat, "env.sh"), bytes_of(lines), 0600, err) < 0))
        return -1;
    struct texts values = { 0 };

    texts_add_all(arena, &values, stager->secrets.values);
    texts_add_all(arena, &values, stager->credentials);
    return secrets_stage(arena, seat, &stager->sent, values, err);
}

/* Someone who names one cluster knows it better than our check does. */
static int check_surroundings(const struct stager *stager, struct error *err)
{
    struct arena *arena = stager->arena;
    struct texts missing = surroundings_missing(arena, stager->agent, &stager->spec, stager->script,
                                                in_folder(stager, "work"));
    struct texts unset = surroundings_unset(arena, stager->agent, stager->script);
    struct buf notes = { .arena = arena };

    if (missing.count > 0 && stager->spec.clusters.count != 1 && !stager->order->home)
        return fail(err, ERROR_REFUSED,
                    "it needs %s (see `aliases` in the agent's profile; with a single --cluster it "
                    "runs all the same)",
                    texts_join(arena, missing, ", "));
    if (stager->order->tries > 0)
        buf_printf(&notes, "berth: try %" PRId64 ", on %s\n", stager->order->tries + 1,
                   stager->agent->identity.cluster);
    if (missing.count > 0)
        buf_printf(&notes, "berth: warning: this cluster seems to lack %s\n",
                   texts_join(arena, missing, ", "));
    if (unset.count > 0)
        buf_printf(&notes, "berth: warning: only Slurm sets %s\n", texts_join(arena, unset, ", "));
    return notes.size > 0 ? file_write(in_folder(stager, "log"), buf_bytes(&notes), 0666, err) : 0;
}

static int stage_seat(struct stager *stager, int64_t number, struct error *err)
{
    const char *seat = batch_seat(stager->arena, stager->folder, number);
    const char *work = path_join(stager->arena, seat, "work");
    bool in_place = stager->order->home || stager->spec.chdir;

    /* A job fails if its log cannot be made when its turn comes, as under a quota of files. */
    if (folder_make(stager->arena, seat, 0700, err) < 0 || folder_remove(work, err) < 0
        || file_write(path_join(stager->arena, seat, "log"), bytes_of(""), 0666, err) < 0
        || (in_place ? link_folder(stager, work, err) : unpack_snapshot(stager, work, err)) < 0
        || write_script(stager, seat, err) < 0
        || (number == 0 && check_surroundings(stager, err) < 0))
        return -1;
    return write_surroundings(stager, seat, err);
}

static int stage_seats(struct stager *stager, struct error *err)
{
    for (int64_t seat = 0; seat < MAX(1, stager->order->pack); seat++)
        if (stage_seat(stager, seat, err) < 0)
            return -1;
    return 0;
}

static int download_and_stage(struct stager *stager, struct error *err)
{
    const char *path = in_folder(stager, "snapshot");
    int result = download_snapshot(stager, err);
    int64_t began = clock_steady();

    if (result == 0 && (result = stage_seats(stager, err)) == 0)
        shelf_put(stager->arena, stager->agent, stager->spec.snapshot, path,
                  clock_steady() - began);
    else if (err->kind != ERROR_UNAVAILABLE)
        unlink(path);
    return result;
}

/* What is on the shelf needs no server and little time, so the job need not wait for it to take its
 * place in the queue. */
static int stage_files(struct stager *stager, struct error *err)
{
    const struct spec *spec = &stager->spec;

    stager->script = arena_copy(stager->arena, spec->script.data, spec->script.size);
    if (spec->script.data && is_for_a_shell(stager->arena, spec))
        stager->script =
            aliases_apply(stager->arena, &stager->agent->profile.aliases, stager->script);
    unlink(in_folder(stager, UNFINISHED_FILE)); /* from a staging that was interrupted */
    if (spec->chdir || stager->order->home)
        return stage_seats(stager, err);
    if (spec->credentials.archive && download_credentials(stager, err) < 0)
        return -1;
    if (!spec->snapshot)
        return stage_seats(stager, err);
    stager->snapshot = shelf_open(stager->arena, stager->agent, spec->snapshot);
    if (stager->snapshot < 0)
        return download_and_stage(stager, err);
    stager->unpacks_later =
        stager->order->pack <= 1 && !spec->policy.interactive && !spec->credentials.archive
        && !surroundings_need_files(stager->arena, stager->agent, spec, stager->script);
    if (stager->unpacks_later
        && file_write(in_folder(stager, UNFINISHED_FILE), bytes_of(""), 0600, err) < 0)
        return -1;
    return stage_seats(stager, err);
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

static int write_batch(struct stager *stager, const struct launch *launch, struct error *err)
{
    struct arena *arena = stager->arena;
    struct batch *batch = &stager->batch;
    const char *script,
        *attach = batch_attach_command(arena, batch->scheduler, "\"$1\"", "\"$2\"", "\"$3\"");

    batch->offer = launch->offer;
    batch->nonce = random_hex(arena, 8);
    if (batch_render(arena, batch, &script, err) < 0
        || write_door(stager, "attach", attach, err) < 0
        || (stager->spec.policy.interactive
            && write_door(stager, "enter", batch_shell_command(arena, batch, launch->batch_path),
                          err)
                   < 0)
        || (batch->pack && keep_for_tasks(stager, err) < 0))
        return -1;
    for (const struct embedded_file *file = wrapper_files; file->name; file++)
        if (file_write(in_folder(stager, file->name), bytes_of(file->text), 0644, err) < 0)
            return -1;
    return file_write(launch->batch_path, bytes_of(script), 0755, err);
}

static int read_spec(struct stager *stager, struct error *err)
{
    if (stager->agent->profile.signers.count == 0)
        return fetch(stager, "spec", &spec_schema, &stager->sent, err);
    if (fetch(stager, "signature", &signed_job_schema, &stager->signed_job, err) < 0)
        return -1;
    return warrant_read(stager->arena, stager->agent, &stager->signed_job, &stager->sent, err);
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

static int seek_warrant(const struct stager *stager, const struct survey *survey,
                        struct warrant *warrant, struct error *err)
{
    struct petition petition = { stager->order, &stager->sent, &stager->signed_job.signature,
                                 &stager->secrets, survey };

    if (stager->agent->profile.signers.count == 0)
        return 0;
    /* It may hold a permit, should the server repeat a token whose gate has been purged. */
    if (file_check(in_folder(stager, "work"), err) != 0
        || file_check(in_folder(stager, "permit"), err) != 0)
        return fail(err, ERROR_CONFLICT, "its folder has been staged before");
    return warrant_issue(stager->arena, stager->agent, petition, warrant, err);
}

/* Or the watcher does: with `signers`, since it counts the run; and once the files are there. */
static int give_permit(const struct stager *stager, struct error *err)
{
    if (stager->agent->profile.signers.count > 0)
        return 0;
    return permit_deliver(stager->arena, stager->agent, stager->order, &(struct warrant){ 0 },
                          stager->folder, err);
}

struct stager *stage_attempt(struct arena *arena, const struct agent *agent, struct client *client,
                             const struct order *order, const struct survey *survey,
                             struct launch *launch, struct submission *submission,
                             struct error *err)
{
    const char *folder = batch_folder(arena, agent->profile.work_dir,
                                      format_integer(arena, order->job_id), order->token);
    struct stager *stager = arena_alloc(arena, sizeof *stager);

    *stager = (struct stager){ arena, agent, client, order, folder };
    *launch = (struct launch){ order->token, folder, path_join(arena, folder, "batch"),
                               .shape = &order->shape };
    if (read_job(stager, err) < 0 || choose_offer(stager, launch, err) < 0
        || seek_warrant(stager, survey, &submission->warrant, err) < 0
        || folder_make(arena, folder, 0700, err) < 0 || agent_claim_work_dir(arena, agent, err) < 0
        || stage_files(stager, err) < 0
        || harvest_prepare(arena, folder, stager->link, stager->spec.fetch, err) < 0
        || write_batch(stager, launch, err) < 0 || give_permit(stager, err) < 0)
        return NULL;
    submission->by_user = stager->spec.policy.interactive;
    return stager;
}

int stage_rest(struct stager *stager, struct error *err)
{
    const char *work = in_folder(stager, "work"), *mark = in_folder(stager, UNFINISHED_FILE);

    if (!stager->unpacks_later)
        return 0;
    stager->unpacks_later = false;
    if (folder_remove(work, err) < 0 || unpack_snapshot(stager, work, err) < 0
        || write_script(stager, stager->folder, err) < 0
        || harvest_from_now(stager->arena, stager->folder, err) < 0)
        return -1;
    return unlink(mark) < 0 ? fail_errno(err, "cannot remove %s", mark) : 0;
}
