/* First the manifests are loaded: that of the job's own files, and one for each earlier job (a
 * layer). merge.c combines them, and the pieces that the cache lacks are downloaded. No state is
 * kept between calls: a call that runs out of time fails with ERROR_BUSY, and the next call plans
 * again and finds in the cache what has come so far. */
#include "files/gather.h"

#include <inttypes.h>
#include <stdio.h>

#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/batch/render.h"
#include "berth/model/signing.h"
#include "berth/net/transfer.h"
#include "berth/os/archive.h"
#include "berth/os/file.h"
#include "files/cache.h"
#include "files/written.h"
#include "signed/signed_runs.h"

#define SLICE_MS (3 * SECOND_MS) /* how long one job's transfer runs before the next job's */
#define WAIT_S 2                 /* for another cluster's agent to send a piece */
#define MOST_LOAD_PASSES                                                                           \
    5 /* passes to load a tree: its root, its parts, and damaged pieces again */

struct gatherer {
    struct arena *arena;
    const struct agent *agent;
    struct client *client;
    const struct order *order;
    struct plan *plan;
    int64_t began, deadline;

    struct wanted_pieces wanted;
    json_t *seen;       /* for each digest, whether the cache has it */
    int64_t total, had; /* bytes of files */
};

static const char *route(const struct gatherer *self, const char *what)
{
    return text_format(self->arena, "/v1/agent/attempts/%s/%s", self->order->attempt_id, what);
}

/* Keeps ERROR_REFUSED, which names a cause, and ERROR_INTERNAL. Any other error becomes
 * ERROR_UNAVAILABLE and is tried again, such as the answer for a job that has ended meanwhile. */
static int fail_as_unavailable(struct error *err)
{
    return err->kind == ERROR_REFUSED || err->kind == ERROR_INTERNAL
               ? -1
               : fail(err, ERROR_UNAVAILABLE, "%s", err->text);
}

/* Downloading pieces. */

static int fail_with_progress(const struct gatherer *self, bool is_moving, struct error *err)
{
    const char *done = format_bytes(self->arena, MIN(self->had, self->total)),
               *total = format_bytes(self->arena, self->total);
    const char *cluster = self->agent->identity.cluster;

    if (!self->total)
        return fail(err, ERROR_BUSY, "%s waits for the lists of its files from another cluster",
                    cluster);
    return fail(err, ERROR_BUSY, "%s is receiving its files: %s of %s%s", cluster, done, total,
                is_moving ? "" : "; waiting for another cluster to send more");
}

static int announce_wants(const struct gatherer *self, size_t from, size_t to, struct error *err)
{
    struct arena arena = { 0 };
    struct wanted_pieces window = { 0 };

    for (size_t i = from; i < to; i++)
        if (self->wanted.pieces.items[i].fetch)
            LIST_ADD(&arena, window.pieces, self->wanted.pieces.items[i]);

    struct call call = { "PUT", route(self, "wants"),
                         record_to_json(&arena, &wanted_pieces_schema, &window) };
    int result = window.pieces.count > 0 && client_call(self->client, &arena, &call, err) < 0
                     ? fail_as_unavailable(err)
                     : 0;

    arena_free(&arena);
    return result;
}

/* Downloads some of the wanted pieces from index FROM on, and returns how many came. */
static int receive_some(struct gatherer *self, size_t from, size_t to, struct error *err)
{
    const struct wanted_piece *wanted = self->wanted.pieces.items;
    int64_t fetch = wanted[from].fetch;
    struct arena arena = { 0 };
    struct texts digests = { 0 };
    struct plain_pieces got = { 0 };

    for (size_t i = from; i < MIN(to, from + LIMIT_PIECES_ASKED) && wanted[i].fetch == fetch; i++)
        LIST_ADD(&arena, digests, wanted[i].digest);

    const char *path = text_format(&arena, "%s?fetch=%" PRId64 "&", route(self, "pieces"), fetch);
    int result =
        pieces_download(&arena, self->client, path, digests, fetch ? WAIT_S : 0, &got, err) < 0
            ? fail_as_unavailable(err)
            : 0;

    for (size_t i = 0; result == 0 && i < got.count; i++) {
        result = cache_put(self->agent, &got.items[i], err);
        self->had += (int64_t)got.items[i].data.size;
    }
    arena_free(&arena);
    return result < 0 ? -1 : (int)got.count;
}

/* Each call has to plan again, so its slice of time is at least five times as long as the planning
 * took. */
static int receive_wanted(struct gatherer *self, struct error *err)
{
    size_t count = self->wanted.pieces.count;

    if (count > 0 && self->plan->was_cached)
        self->deadline = clock_steady() + MAX(SLICE_MS, 5 * (clock_steady() - self->began));
    self->plan->was_cached &= count == 0;
    for (size_t next = 0, window_end = 0; next < count;) {
        if (next > 0 && self->order->is_large && clock_steady() > self->deadline)
            return fail_with_progress(self, true, err);
        if (next == window_end
            && announce_wants(self, next, window_end = MIN(count, next + LIMIT_PIECES_WANTED), err)
                   < 0)
            return -1;

        int got = receive_some(self, next, window_end, err);

        if (got <= 0)
            return got < 0 ? -1 : fail_with_progress(self, next > 0, err);
        next += got;
    }
    self->wanted.pieces.count = 0;
    return 0;
}

/* Adds to the wanted pieces those of FILES that are neither in the cache nor in an earlier job's
 * folder on this cluster, and counts the bytes for the progress. With ARE_MERGED, the files of
 * shown layers are skipped, since they have been counted already. */
static void want_content(struct gatherer *self, struct manifest files, bool are_merged)
{
    FOR_EACH (file, files) {
        const struct layer *layer =
            file->source ? &self->plan->layers.items[file->source - 1] : NULL;
        bool is_elsewhere = !(layer && (layer->root || (are_merged && layer->is_shown)));

        for (int64_t i = 0; is_elsewhere && i < file_piece_count(file); i++) {
            char digest[DIGEST_LENGTH + 1];

            snprintf(digest, sizeof digest, "%.*s", DIGEST_LENGTH,
                     file->pieces + i * DIGEST_LENGTH);

            const json_t *known = json_object_get(self->seen, digest);
            bool is_cached = known ? json_is_true(known) : cache_has(self->agent, digest);

            if (!known)
                json_object_set_new_nocheck(self->seen, digest, json_boolean(is_cached));
            if (!known && !is_cached)
                LIST_ADD(self->arena, self->wanted.pieces,
                         { layer ? layer->input->fetch : 0, text_copy(self->arena, digest) });
            if (known && !file_is_bundled(file))
                continue;
            self->total += file_part_size(file, i);
            self->had += is_cached ? file_part_size(file, i) : 0;
        }
    }
}

/* Loading manifests. */

/* Returns 1 if the cache has the whole tree. Otherwise adds the missing pieces to the wanted ones,
 * and returns 0. */
static int load_tree(struct gatherer *self, const char *digest, int64_t fetch,
                     struct manifest *files, struct error *err)
{
    struct tree_source reading = { cache_piece_read, (void *)self->agent };

    if (!digest || !is_hex(digest, DIGEST_LENGTH))
        return fail(err, ERROR_INVALID,
                    "the server named a tree by something other than its digest");
    if (tree_load(self->arena, digest, &reading, files, err) < 0)
        return -1;
    FOR_EACH (missing, reading.missing)
        LIST_ADD(self->arena, self->wanted.pieces, { fetch, *missing });
    FOR_EACH (file, *files)
        file->stamp = 0;
    return reading.missing.count == 0;
}

/* Loads the outputs of an earlier job that ran on this agent. With `signers`, that must have been a
 * signed job. */
static int load_own_layer(const struct gatherer *self, struct layer *layer, struct error *err)
{
    struct arena *arena = self->arena;
    const struct agent *agent = self->agent;
    const struct job_input *input = layer->input;
    const char *folder = batch_folder(arena, agent->profile.work_dir,
                                      format_integer(arena, input->attempt_job), input->attempt_id);
    bool is_copy;

    if (!input->attempt_id || !is_hex(input->attempt_id, ATTEMPT_ID_LENGTH))
        return fail(err, ERROR_INVALID, "the server sent a malformed attempt id");
    if (seat_root(arena, agent, batch_seat(arena, folder, input->seat), &layer->root, &is_copy, err)
            < 0
        || (is_copy && written_load(arena, layer->root, &layer->files, err) < 0))
        return fail(err, err->kind == ERROR_INTERNAL ? ERROR_INTERNAL : ERROR_REFUSED,
                    "it needs the files of job %" PRId64 ": %s", input->job, err->text);
    if (agent->profile.signers.count > 0
        && (!input->nonce || !is_hex(input->nonce, NONCE_LENGTH)
            || !signed_runs_ran_in(arena, agent, input->nonce, NULL, layer->root)))
        return fail(err, ERROR_REFUSED,
                    "this agent runs only signed jobs, and job %" PRId64
                    ", whose files it takes, was not one",
                    input->job);
    return 1;
}

/* Returns 1 once all layers are loaded. */
static int load_layers(struct gatherer *self, struct error *err)
{
    int all = 1;

    FOR_EACH (layer, self->plan->layers) {
        const struct job_input *input = layer->input;

        if (!input->is_here && self->agent->profile.signers.count > 0)
            return fail(err, ERROR_REFUSED,
                        "this agent runs only signed jobs, and so takes no files from another");

        int loaded = layer->is_loaded ? 1
                     : input->is_here
                         ? load_own_layer(self, layer, err)
                         : load_tree(self, input->tree, input->fetch, &layer->files, err);

        if (loaded < 0)
            return -1;
        layer->is_loaded = loaded;
        all &= loaded;
    }
    return all;
}

static int load_manifests(struct gatherer *self, const char *tree, struct manifest *code,
                          struct error *err)
{
    int has_code = !tree;

    for (int pass = 0; pass < MOST_LOAD_PASSES; pass++) {
        has_code = has_code ? has_code : load_tree(self, tree, 0, code, err);

        int has_layers = has_code < 0 ? -1 : load_layers(self, err);

        if (has_layers < 0 || (has_code && has_layers))
            return MIN(has_layers, 0);
        if (receive_wanted(self, err) < 0)
            return -1;
    }
    return fail(err, ERROR_INTERNAL, "%s does not keep what is written to it",
                cache_path(self->arena, self->agent, ""));
}

/* A tar snapshot, which another program or an older release sent, is turned into a tree. */

static int cache_folder(struct arena *arena, const struct agent *agent, const char *root,
                        struct manifest *files, const char **tree, struct error *err)
{
    if (folder_scan(arena, root, (struct texts){ 0 }, files, err) < 0
        || manifest_fill(arena, root, *files, (struct manifest){ 0 }, NULL, err) < 0)
        return -1;

    struct piece_index *index = piece_index_of(arena, root, *files);

    *tree = index->tree.digest;
    FOR_EACH (each, index->pieces) {
        struct arena scratch = { 0 };
        struct plain_piece piece = { each->digest };
        bool failed = piece_index_read(index, &scratch, each->digest, &piece.data, err) < 0
                      || cache_put(agent, &piece, err) < 0;

        arena_free(&scratch);
        if (failed)
            return -1;
    }
    return 0;
}

static int import_snapshot(struct gatherer *self, const char *digest, const char *note,
                           struct manifest *code, struct error *err)
{
    struct arena *arena = self->arena, open_files = { 0 };
    struct transfer transfer = { self->client, route(self, "snapshot?"),
                                 file_open_temporary(&open_files, err) };
    const char *root = NULL, *tree;
    bool failed = transfer.fd < 0 || transfer_download(&transfer, digest, err) < 0
                  || cache_draft(arena, self->agent, &root, err) < 0
                  || folder_make(arena, root, 0700, err) < 0
                  || archive_unpack(&open_files, transfer.fd, root, err) < 0
                  || cache_folder(arena, self->agent, root, code, &tree, err) < 0
                  || file_replace(arena, note, bytes_of(tree), 0600, err) < 0;

    arena_free(&open_files);
    if (root)
        folder_remove(root, &(struct error){ 0 });
    self->plan->was_cached = false;
    return failed ? -1 : 0;
}

/* Reuses the tree that this tar snapshot was turned into before, if the cache still has all its
 * pieces. Otherwise downloads and unpacks the snapshot again. */
static int load_snapshot(struct gatherer *self, const char *digest, struct manifest *code,
                         struct error *err)
{
    const char *note =
        cache_path(self->arena, self->agent, text_format(self->arena, "tar-%s", digest));
    struct gatherer trial = *self;
    struct bytes tree;

    if (!is_hex(digest, DIGEST_LENGTH))
        return fail(err, ERROR_INVALID,
                    "the server named a snapshot by something other than its digest");
    trial.seen = json_keep(self->arena, json_object());
    if (file_read(self->arena, note, KIB, &tree, err) == 0
        && load_tree(&trial, tree.data, 0, code, err) > 0) {
        want_content(&trial, *code, false);
        if (trial.wanted.pieces.count == 0)
            return 0;
    }
    return import_snapshot(self, digest, note, code, err);
}

static int ask_inputs(struct gatherer *self, const struct spec *spec, bool has_folder,
                      struct error *err)
{
    struct plan *plan = self->plan;
    struct call call = { .path = route(self, "inputs"),
                         .schema = &inputs_schema,
                         .record = &plan->inputs };

    if (self->agent->profile.signers.count > 0 && !policy_waits(&spec->policy)
        && !spec->policy.resume && !spec->tasks.chain)
        return fail(err, ERROR_REFUSED,
                    "the server's order gives it files that the job does not ask for");
    if (client_call(self->client, self->arena, &call, err) < 0)
        return fail_as_unavailable(err);
    FOR_EACH (input, plan->inputs.jobs)
        if (!has_folder || input_is_named(&plan->inputs, input))
            LIST_ADD(self->arena, plan->layers, { input });
    return 0;
}

/* An image travels with the job's files, but only its build gets it. */
static struct manifest without_image(struct arena *arena, const struct spec *spec,
                                     struct manifest code)
{
    const char *path = spec->needs.environment.path;
    struct manifest rest = { 0 };

    if (environment_kind_of(path) != ENVIRONMENT_IMAGE)
        return code;
    FOR_EACH (file, code)
        if (!text_equal(file->path, path))
            LIST_ADD(arena, rest, *file);
    return rest;
}

int gather_files(struct arena *arena, const struct agent *agent, struct client *client,
                 const struct order *order, const struct spec *spec, struct plan *plan,
                 struct error *err)
{
    struct gatherer self = {
        arena, agent, client, order, plan, clock_steady(), .seen = json_keep(arena, json_object())
    };
    bool has_folder = order->pinned_folder || spec->chdir,
         inherits = spec->policy.from && !has_folder;
    struct manifest code = { 0 };

    *plan = (struct plan){ agent, .was_cached = true };
    if (inherits && agent->profile.signers.count > 0)
        return fail(err, ERROR_REFUSED,
                    "its signature does not cover its files; submit it from its folder");
    if (order->has_inputs && ask_inputs(&self, spec, has_folder, err) < 0)
        return -1;

    const char *tree = has_folder ? NULL : inherits ? plan->inputs.files : spec->files;
    const char *snapshot = has_folder ? NULL : inherits ? plan->inputs.snapshot : spec->snapshot;

    if ((snapshot && load_snapshot(&self, snapshot, &code, err) < 0)
        || load_manifests(&self, tree, &code, err) < 0
        || merge_layers(arena, without_image(arena, spec, code), &plan->inputs, plan->layers,
                        &plan->merged, err)
               < 0)
        return -1;
    if (has_folder)
        plan->merged = (struct merged){ 0 };
    self.had = 0;
    FOR_EACH (layer, plan->layers)
        if (layer->is_shown)
            want_content(&self, layer->files, false);
    want_content(&self, plan->merged.files, true);
    return receive_wanted(&self, err);
}
