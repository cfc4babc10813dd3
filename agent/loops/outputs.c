/* The output loop: answers the server's requests about jobs' folders, one at a time. It sends
 * results, lists outputs for later jobs, and cleans up. */
#include <inttypes.h>

#include "attempt/gate.h"
#include "attempt/outputs.h"
#include "attempt/tidy.h"
#include "berth/base/clock.h"
#include "berth/base/patterns.h"
#include "berth/batch/render.h"
#include "berth/net/transfer.h"
#include "berth/os/credential_archive.h"
#include "berth/os/secret_mask.h"
#include "files/cache.h"
#include "loops/loop.h"

#define MOST_TRIES 3 /* to send files, which a running job may change meanwhile */
#define REMEMBERED (2 * LIMIT_PAGE)
#define RECHECK_MS 500

/* The loop remembers the fetches that it has answered, since orders from before an answer still
 * list them. */
struct output_state {
    int64_t epoch;
    int64_t answered[REMEMBERED];
    size_t count;
    int64_t failing_since; /* by the steady clock, or 0 */
};

static const char *route(struct arena *arena, const struct fetch_order *order, const char *rest)
{
    return text_format(arena, "/v1/agent/fetches/%" PRId64 "%s", order->id, rest);
}

static int send_credentials(const struct worker *worker, struct arena *arena,
                            const struct fetch_order *order, const char *root,
                            struct archive_members members, struct fetch_result *fetched,
                            struct error *err)
{
    int fd = credential_archive_pack(arena, root, members, worker->agent->identity.server.token,
                                     &fetched->credentials, err);

    if (fd < 0)
        return -1;
    return transfer_upload(&(struct transfer){ worker->client,
                                               route(arena, order,
                                                     text_format(arena, "/archive?digest=%s&",
                                                                 fetched->credentials.archive)),
                                               fd },
                           err);
}

/* The server says which pieces it lacks, so an upload that was cut off resumes where it stopped. */
static int send_tree(const struct worker *worker, struct arena *arena,
                     const struct fetch_order *order, const char *root, struct manifest files,
                     struct fetch_result *fetched, struct error *err)
{
    if (manifest_fill(arena, root, files, (struct manifest){ 0 }, NULL, err) < 0)
        return -1;

    struct piece_upload upload = { worker->client, .index = piece_index_of(arena, root, files) };

    fetched->tree = upload.index->tree.digest;
    upload.path = route(arena, order, text_format(arena, "/pieces?tree=%s&", fetched->tree));
    upload.first = piece_index_added(arena, upload.index, NULL);
    return pieces_upload(&upload, err);
}

static int send_files(const struct worker *worker, struct arena *arena,
                      const struct fetch_order *order, struct fetch_result *fetched,
                      struct error *err)
{
    const struct agent *agent = worker->agent;
    struct job_files files;
    struct output_files outputs;

    if (job_files_open(arena, agent, order, &files, fetched, err) < 0
        || outputs_collect(arena, agent, order, &files, &outputs, fetched, err) < 0
        || (outputs.credentials.count > 0
            && send_credentials(worker, arena, order, files.written.root, outputs.credentials,
                                fetched, err)
                   < 0)
        || (outputs.files.count > 0
            && send_tree(worker, arena, order, files.written.root, outputs.files, fetched, err)
                   < 0))
        return -1;
    if (order->kind != FETCH_RESULTS || !order->job_has_ended)
        return 0;
    fetched->written_bytes = manifest_bytes(files.written.files);
    fetched->inherited_bytes = files.written.inherited_bytes;
    tidy_ended(arena, agent, order, &files);
    return 0;
}

/* A job that is to be resumed has its outputs listed only once the scheduler has ended it. Until
 * then a process that the job started may still write. */
static bool has_left_the_queue(const struct worker *worker, struct arena *arena,
                               const struct fetch_order *order)
{
    const struct listing *listing = shared_state_read(worker->shared, SHARED_LISTING, arena);
    const struct scheduler_job *listed =
        listing ? listing_find(listing, order->attempt_id, NULL) : NULL;
    int64_t closed_at = gate_closed_at(
        arena, batch_gate(arena, worker->agent->profile.work_dir, order->attempt_id));

    if (order->job_has_ended || !order->attempt_has_ended) /* the rest of a pack runs on */
        return true;
    if (listed ? scheduler_job_has_ended(listed)
               : listing && listing->began_at > closed_at + SECOND_MS)
        return true;
    shared_state_ask_listing(worker->shared);
    return false;
}

static int list_outputs(const struct worker *worker, struct arena *arena,
                        const struct fetch_order *order, struct fetch_result *fetched,
                        struct error *err)
{
    struct selection taken = selection_of(arena, order->patterns);
    struct fetch_order all = *order;
    struct manifest outputs = { 0 };
    struct secret_mask mask = { 0 };
    struct job_files files;

    all.patterns = (struct texts){ 0 };
    if (job_files_open(arena, worker->agent, &all, &files, fetched, err) < 0)
        return -1;
    if (fetched->purged)
        return fail(err, ERROR_NOT_FOUND, "the site has purged %s, in whole or in part",
                    files.written.root);
    if ((files.is_copy && written_list(arena, &files.written, &outputs, err) < 0)
        || secret_mask_load(arena, files.seat, &mask, err) < 0)
        return -1;
    FOR_EACH (file, outputs) {
        bool is_taken = selection_has(&taken, file->path, file->kind == FILE_FOLDER);

        fetched->files += is_taken;
        fetched->bytes += is_taken ? file->size : 0;
    }
    fetched->tree = fetched->files > 0 ? tree_of(arena, outputs).digest : NULL;
    fetched->mask = fetched->tree && !worker->agent->profile.keeps_outputs
                        ? secret_mask_write(arena, &mask)
                        : NULL;
    fetched->written_bytes = manifest_bytes(outputs);
    fetched->inherited_bytes = files.written.inherited_bytes;
    return 0;
}

static int carry_out(const struct worker *worker, struct arena *arena,
                     const struct fetch_order *order, struct fetch_result *fetched,
                     struct error *err)
{
    *fetched = (struct fetch_result){ .start = order->start,
                                      .written_bytes = NONE,
                                      .inherited_bytes = NONE };
    switch (order->kind) {
    case FETCH_OUTPUTS:
        return list_outputs(worker, arena, order, fetched, err);
    case FETCH_CLEAN:
        return tidy_remove_seat(arena, worker->agent, order, err);
    case FETCH_CACHE_CLEAN:
        tidy_cache_now(arena, worker->agent);
        return cache_size(arena, worker->agent, &fetched->bytes, err);
    case FETCH_CACHE_SIZE:
        return cache_size(arena, worker->agent, &fetched->bytes, err);
    default:
        return send_files(worker, arena, order, fetched, err);
    }
}

/* A later job fails if the list of outputs cannot be made. So while RETRIES_DISK is set, a disk
 * error in such a request is retried, and not reported. */
static int answer(const struct worker *worker, struct arena *arena, const struct fetch_order *order,
                  bool retries_disk, struct error *err)
{
    struct fetch_result fetched;
    int result = -1;

    for (int try = 0; try < MOST_TRIES && result < 0 && (try == 0 || err->kind == ERROR_CONFLICT);
         try++)
        result = carry_out(worker, arena, order, &fetched, err);
    if (result < 0
        && (err->kind == ERROR_UNAVAILABLE
            || (err->kind == ERROR_INTERNAL && order->kind == FETCH_OUTPUTS && retries_disk)))
        return -1;
    if (result < 0)
        fetched = (struct fetch_result){ .problem = text_copy(arena, err->text),
                                         .purged = fetched.purged,
                                         .written_bytes = NONE,
                                         .inherited_bytes = NONE };

    struct call call = { "POST", route(arena, order, ""),
                         record_to_json(arena, &fetch_result_schema, &fetched) };

    return client_call(worker->client, arena, &call, err) < 0 && err->kind != ERROR_NOT_FOUND ? -1
                                                                                              : 0;
}

static bool is_answered(const struct output_state *state, int64_t id)
{
    for (size_t i = 0; i < MIN(state->count, REMEMBERED); i++)
        if (state->answered[i] == id)
            return true;
    return false;
}

static int64_t answer_fetches(struct worker *worker, struct arena *arena, struct error *err)
{
    const struct orders *orders = shared_state_read(worker->shared, SHARED_ORDERS, arena);
    struct output_state *state = worker->memory;
    int64_t delay = UNTIL_WOKEN;
    bool retries_disk =
        !state->failing_since || clock_steady() - state->failing_since < FILES_RETRY_MS;

    if (!orders)
        return UNTIL_WOKEN;
    if (orders->epoch_info.epoch != state->epoch)
        *state = (struct output_state){ orders->epoch_info.epoch };
    FOR_EACH (order, orders->fetches) {
        struct arena scratch = { 0 };

        if (is_answered(state, order->id))
            continue;

        bool waits = order->kind == FETCH_OUTPUTS && !has_left_the_queue(worker, &scratch, order);
        int result = waits ? 0 : answer(worker, &scratch, order, retries_disk, err);

        arena_free(&scratch);
        if (result == 0 && !waits) {
            state->answered[state->count++ % REMEMBERED] = order->id;
            return 0;
        }
        if (result < 0 && err->kind == ERROR_UNAVAILABLE)
            return -1;
        delay = result < 0 || delay < 0 ? -1 : RECHECK_MS;
    }
    if (delay >= 0 || !state->failing_since)
        state->failing_since = delay < 0 ? clock_steady() : 0;
    return delay;
}

const struct loop output_loop = { "files", sizeof(struct output_state), answer_fetches };
