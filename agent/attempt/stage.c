#include "attempt/stage.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "attempt/aliases.h"
#include "attempt/surroundings.h"
#include "berth/archive.h"
#include "berth/batch.h"
#include "berth/crypto.h"
#include "berth/embedded.h"
#include "berth/file.h"
#include "berth/transfer.h"

extern const struct embedded_file wrapper_files[];

struct stager {
    struct arena *arena;
    const struct agent *agent;
    struct client *client;
    const struct order *order;
    const char *folder, *work;
    struct spec spec;
    const char *script; /* with the profile's aliases */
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
static int unpack_snapshot(const struct stager *stager, struct error *err)
{
    const char *path = in_folder(stager, "snapshot");
    struct transfer transfer = { stager->client, route(stager, "snapshot?") };

    if (folder_make(stager->arena, stager->work, 0700, err) < 0)
        return -1;
    if (!stager->spec.snapshot)
        return 0;
    transfer.fd = file_open(stager->arena, path, O_RDWR | O_CREAT | O_APPEND, 0600, err);
    bool failed = transfer.fd < 0 || transfer_download(&transfer, stager->spec.snapshot, err) < 0
                  || archive_unpack(stager->arena, transfer.fd, stager->work, err) < 0;

    if (!failed || err->kind != ERROR_UNAVAILABLE)
        unlink(path);
    return failed ? -1 : 0;
}

/* With `work` a link to it, all else treats a folder of the user's own like any other. */
static int link_folder(const struct stager *stager, struct error *err)
{
    struct arena *arena = stager->arena;
    const char *chdir = stager->spec.chdir, *in_home = text_or(text_after(chdir, "~/"), chdir);
    const char *path = *chdir == '/' ? chdir
                                     : path_join(arena, text_or(getenv("HOME"), "/"),
                                                 text_equal(chdir, "~") ? "" : in_home);
    const char *real = path_real(arena, path);
    struct stat status;

    if (!real || stat(real, &status) < 0 || !S_ISDIR(status.st_mode))
        return fail(err, ERROR_REFUSED, "there is no folder %s here", path);

    return symlink(real, stager->work) < 0 ? fail_errno(err, "cannot make %s", stager->work) : 0;
}

static int write_script(struct stager *stager, struct error *err)
{
    struct arena *arena = stager->arena;
    const struct spec *spec = &stager->spec;

    if (!spec->script.data)
        return 0;
    const char *place = batch_script_path(arena, spec, stager->folder);
    const char *path = spec->chdir ? place : path_join(arena, stager->work, place);

    stager->script = arena_copy(arena, spec->script.data, spec->script.size);
    if (is_for_a_shell(arena, spec))
        stager->script = aliases_apply(arena, &stager->agent->profile.aliases, stager->script);
    if (folder_make(arena, path_parent(arena, path), 0777, err) < 0
        || file_write(path, bytes_of(stager->script), 0755, err) < 0)
        return -1;
    archive_backdate(path);
    return 0;
}

/* Someone who names one cluster knows it better than our check does. */
static int check_surroundings(const struct stager *stager, struct error *err)
{
    struct arena *arena = stager->arena;
    struct texts missing =
        surroundings_missing(arena, stager->agent, &stager->spec, stager->script, stager->work);
    struct texts unset = surroundings_unset(arena, stager->agent, stager->script);
    struct buf warnings = { .arena = arena };

    if (missing.count > 0 && stager->spec.clusters.count != 1)
        return fail(err, ERROR_REFUSED,
                    "it needs %s (see `aliases` in the agent's profile; with a single --cluster it "
                    "runs all the same)",
                    texts_join(arena, missing, ", "));
    if (missing.count > 0)
        buf_printf(&warnings, "berth: warning: this cluster seems to lack %s\n",
                   texts_join(arena, missing, ", "));
    if (unset.count > 0)
        buf_printf(&warnings, "berth: warning: only Slurm sets %s\n",
                   texts_join(arena, unset, ", "));
    return warnings.size > 0 ? file_write(in_folder(stager, "log"), buf_bytes(&warnings), 0666, err)
                             : 0;
}

static int write_surroundings(const struct stager *stager, struct error *err)
{
    struct arena *arena = stager->arena;
    struct secrets secrets;
    const char *lines;

    if (surroundings_lines(arena, &stager->agent->profile, &stager->spec.needs, &lines, err) < 0
        || (*lines && file_write(in_folder(stager, "env.sh"), bytes_of(lines), 0600, err) < 0))
        return -1;
    if (stager->spec.secrets.count == 0)
        return 0;
    if (fetch(stager, "secrets", &secrets_schema, &secrets, err) < 0
        || secrets_check(&stager->spec, &secrets, err) < 0)
        return -1;
    return file_write(in_folder(stager, SECRETS_FILE), bytes_of(secret_lines(arena, &secrets)),
                      0600, err);
}

static int write_batch(const struct stager *stager, const struct launch *launch, struct error *err)
{
    const struct agent *agent = stager->agent;
    struct batch batch = {
        .scheduler = agent->profile.scheduler,
        .cluster = agent->identity.cluster,
        .work_dir = agent->profile.work_dir,
        .job_id = format_integer(stager->arena, stager->order->job_id),
        .token = launch->token,
        .nonce = random_hex(stager->arena, 8),
        .heartbeat_s = agent->profile.poll_s,
        .spec = &stager->spec,
        .offer = launch->offer,
        .shape = launch->shape,
    };
    const char *script;

    if (batch_render(stager->arena, &batch, &script, err) < 0
        || file_write(in_folder(stager, wrapper_files->name), bytes_of(wrapper_files->text), 0644,
                      err)
               < 0
        || file_write(launch->batch_path, bytes_of(script), 0755, err) < 0)
        return -1;
    return stager->order->permit ? file_write(in_folder(stager, "permit"), bytes_of(""), 0644, err)
                                 : 0;
}

int stage_attempt(struct arena *arena, const struct agent *agent, struct client *client,
                  const struct order *order, struct launch *launch, struct error *err)
{
    const char *folder = batch_folder(arena, agent->profile.work_dir,
                                      format_integer(arena, order->job_id), order->token);
    struct stager stager = {
        arena, agent, client, order, folder, path_join(arena, folder, "work")
    };

    *launch = (struct launch){ order->token, folder, path_join(arena, folder, "batch"),
                               .shape = &order->shape };
    if (order->shape.nodes < 1)
        return fail(err, ERROR_INVALID, "the order has no nodes");
    if (fetch(&stager, "spec", &spec_schema, &stager.spec, err) < 0
        || spec_check(&stager.spec, err) < 0 || choose_offer(&stager, launch, err) < 0
        || folder_make(arena, folder, 0700, err) < 0 || folder_remove(stager.work, err) < 0
        || (stager.spec.chdir ? link_folder : unpack_snapshot)(&stager, err) < 0
        || write_script(&stager, err) < 0 || check_surroundings(&stager, err) < 0
        || write_surroundings(&stager, err) < 0)
        return -1;
    return write_batch(&stager, launch, err);
}
