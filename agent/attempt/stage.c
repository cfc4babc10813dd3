#include "attempt/stage.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "berth/archive.h"
#include "berth/batch.h"
#include "berth/crypto.h"
#include "berth/embedded.h"
#include "berth/file.h"
#include "berth/limits.h"

extern const struct embedded_file wrapper_files[];

struct stager {
    struct arena *arena;
    const struct agent *agent;
    struct client *client;
    const struct order *order;
    const char *folder, *work;
    struct spec spec;
};

static int fetch(const struct stager *stager, struct arena *arena, const char *what,
                 struct bytes *answer, struct error *err)
{
    struct call call = { .path = text_format(arena, "/v1/agent/attempts/%s/%s",
                                             stager->order->token, what) };

    if (client_call(stager->client, arena, &call, err) < 0)
        return fail(err, ERROR_UNAVAILABLE, "%s", err->text);
    *answer = call.answer;
    return 0;
}

static int fetch_spec(struct stager *stager, struct error *err)
{
    struct bytes sent;

    if (fetch(stager, stager->arena, "spec", &sent, err) < 0)
        return -1;
    if (record_read(stager->arena, &spec_schema, sent, &stager->spec, err) < 0
        || spec_check(&stager->spec, err) < 0)
        return fail(err, ERROR_INVALID, "this agent cannot read the job: %s", err->text);
    return 0;
}

static int download(const struct stager *stager, int fd, struct error *err)
{
    struct digest *digest = digest_begin(stager->arena);
    struct bytes part = { NULL, LIMIT_CHUNK };

    for (int64_t offset = 0; part.size >= LIMIT_CHUNK && offset <= LIMIT_ARCHIVE;
         offset += (int64_t)part.size) {
        struct arena scratch = { 0 };
        bool failed = fetch(stager, &scratch,
                            text_format(&scratch, "snapshot?offset=%" PRId64, offset), &part, err)
                          < 0
                      || file_write_all(fd, part, err) < 0;

        if (!failed)
            digest_add(digest, part);
        arena_free(&scratch);
        if (failed)
            return -1;
    }
    if (!text_equal(digest_end(stager->arena, digest), stager->spec.snapshot))
        return fail(err, ERROR_INVALID, "the job's files do not match their digest");
    return 0;
}

static int unpack_snapshot(const struct stager *stager, struct error *err)
{
    const char *path = path_join(stager->arena, stager->folder, "snapshot");

    if (!stager->spec.snapshot)
        return 0;
    int fd = file_open(stager->arena, path, O_RDWR | O_CREAT | O_EXCL, 0600, err);
    bool failed = fd < 0 || download(stager, fd, err) < 0
                  || archive_unpack(stager->arena, fd, stager->work, err) < 0;

    unlink(path);
    return failed ? -1 : 0;
}

static int put(const struct stager *stager, const char *path, struct bytes contents,
               struct error *err)
{
    if (folder_make(stager->arena, path_parent(stager->arena, path), 0777, err) < 0)
        return -1;
    return file_write(path, contents, 0755, err);
}

/* The offer is the profile's own: the server chooses among them, and cannot make one up. */
static int choose_offer(const struct stager *stager, struct launch *launch, struct error *err)
{
    const struct offer *wanted = &stager->order->offer;
    const struct offer *known = offer_named(stager->agent->profile.offers, wanted->name);

    if (!known)
        return fail(err, ERROR_REFUSED, "the agent's profile no longer has this offer");
    struct offer *offer = arena_copy(stager->arena, known, sizeof *known);

    offer->gres = text_or(offer->gres, wanted->gres); /* as our survey found it */
    launch->offer = offer;
    return offer_check(offer, err);
}

static int write_files(const struct stager *stager, const struct launch *launch, struct error *err)
{
    struct arena *arena = stager->arena;
    const struct agent *agent = stager->agent;
    const struct spec *spec = &stager->spec;
    struct batch batch = {
        .scheduler = agent->profile.scheduler,
        .cluster = agent->identity.cluster,
        .work_dir = agent->profile.work_dir,
        .job_id = format_integer(arena, stager->order->job_id),
        .token = launch->token,
        .nonce = random_hex(arena, 8),
        .heartbeat_s = agent->profile.poll_s,
        .spec = spec,
        .offer = launch->offer,
        .shape = launch->shape,
    };
    const char *script;

    if (batch_render(arena, &batch, &script, err) < 0
        || (spec->script.data
            && put(stager, path_join(arena, stager->work, spec->script_path), spec->script, err)
                   < 0)
        || put(stager, path_join(arena, stager->folder, wrapper_files->name),
               bytes_of(wrapper_files->text), err)
               < 0
        || put(stager, launch->batch_path, bytes_of(script), err) < 0)
        return -1;
    return stager->order->permit
               ? put(stager, path_join(arena, stager->folder, "permit"), bytes_of(""), err)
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
    if (choose_offer(&stager, launch, err) < 0 || fetch_spec(&stager, err) < 0
        || folder_remove(folder, err) < 0 || folder_make(arena, stager.work, 0700, err) < 0
        || unpack_snapshot(&stager, err) < 0)
        return -1;
    return write_files(&stager, launch, err);
}
