#include "berth/net/transfer.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "berth/net/retry.h"
#include "berth/os/file.h"
#include "berth/wire/files.h"
#include "berth/wire/protocol.h"

#define PATIENCE_MS (60 * SECOND_MS)
#define PAUSE_MS 500
#define DOWNLOAD_TRIES 2

/* A request takes no further batch once it has this many bytes, before compression. The rest of the
 * limit is for its last batch, and for what packing adds to each piece. */
#define REQUEST_SIZE (LIMIT_UPLOADS / 4 * 3)

/* Makes one request. Returns 1 if there is more to do, and 0 if not. */
typedef int step_fn(void *state, struct arena *arena, struct error *err);

/* Repeats STEP until it is done. If the server cannot be reached, STEP is retried for PATIENCE_MS
 * from the first of its failures in a row. The very first step is not retried, so that a server
 * that is down is reported at once. */
static int repeat(step_fn *step, void *state, struct error *err)
{
    struct retry retry = { ERROR_UNAVAILABLE, .deadline = 0, .pause_ms = PAUSE_MS };
    int more = 0;

    do {
        struct arena scratch = { 0 };
        bool last_succeeded = more > 0;

        more = step(state, &scratch, err);
        arena_free(&scratch);
        if (last_succeeded)
            retry.deadline = clock_steady() + PATIENCE_MS;
    } while (more > 0 || (more < 0 && retry_pause(&retry, err)));
    return more;
}

/* The pieces that one PUT carries: at most PIECE_SIZE bytes, before compression. */
struct batch {
    struct texts digests;
    int64_t bytes;
};

struct piece_sender {
    struct piece_upload *upload;
    struct arena arena; /* holds the queue */
    struct texts queue;
    bool was_cut; /* the last request failed, and the server may have stored any part of it */

    /* Of the present request. */
    struct {
        LIST_OF(struct batch);
    } batches;
    int64_t done_before;
};

static void enqueue(struct piece_sender *sender, struct texts digests)
{
    struct piece_upload *upload = sender->upload;
    int64_t total = upload->byte_counter.done;

    arena_free(&sender->arena);
    sender->queue = (struct texts){ 0 };
    FOR_EACH (digest, digests) {
        total += piece_index_size(upload->index, *digest);
        LIST_ADD(&sender->arena, sender->queue, text_copy(&sender->arena, *digest));
    }
    if (upload->announce)
        upload->announce(upload->byte_counter.context, total);
}

/* Divides the start of DIGESTS into the batches of one request, and returns the other digests. */
static struct texts plan_batches(struct piece_sender *sender, struct arena *arena,
                                 struct texts digests)
{
    int64_t total = 0;
    size_t count = 0;

    memset(&sender->batches, 0, sizeof sender->batches);
    LIST_ADD(arena, sender->batches, { 0 });
    for (; count < digests.count; count++) {
        const struct batch *last = LIST_LAST(sender->batches);
        int64_t size = piece_index_size(sender->upload->index, digests.items[count]);
        bool is_full = last->digests.count == LIMIT_PAGE || last->bytes + size > PIECE_SIZE;

        if (is_full && total >= REQUEST_SIZE)
            break;
        if (is_full)
            LIST_ADD(arena, sender->batches, { 0 });
        LIST_ADD(arena, LIST_LAST(sender->batches)->digests, digests.items[count]);
        LIST_LAST(sender->batches)->bytes += size;
        total += size;
    }
    return count > 0 ? (struct texts){ digests.items + count, digests.count - count } : digests;
}

/* Counts the first COUNT batches of the present request as done. */
static void count_batches(struct piece_sender *sender, size_t count)
{
    struct byte_counter *byte_counter = &sender->upload->byte_counter;
    int64_t done = sender->done_before;

    for (size_t i = 0; i < count; i++)
        done += sender->batches.items[i].bytes;
    byte_counter_add(byte_counter, done - byte_counter->done);
}

static int read_batch(void *context, struct arena *arena, size_t number, struct body_part *part,
                      struct error *err)
{
    struct piece_sender *sender = context;

    count_batches(sender, number);
    part->path = text_format(arena, "%smore=1", sender->upload->path);
    return piece_index_pack(arena, sender->upload->index, sender->batches.items[number].digests,
                            &part->body, err);
}

/* Makes one request with the start of DIGESTS: its last batch is the request's own body, and the
 * others are its uploads. The server works out which pieces it lacks only for a request with
 * more=0, the last of the queue. Those pieces, or else the rest of DIGESTS, become the queue. */
static int send_request(struct piece_sender *sender, struct arena *arena, struct texts digests,
                        struct error *err)
{
    struct piece_upload *upload = sender->upload;
    struct texts rest = plan_batches(sender, arena, digests);
    struct missing_pieces answer;
    struct call call = { "PUT", text_format(arena, "%smore=%d", upload->path, rest.count > 0),
                         .uploads = { sender->batches.count - 1, read_batch, sender },
                         .schema = &missing_pieces_schema, .record = &answer };

    sender->done_before = upload->byte_counter.done;
    sender->was_cut = true;
    if (piece_index_pack(arena, upload->index, LIST_LAST(sender->batches)->digests, &call.body, err)
            < 0
        || client_call(upload->client, arena, &call, err) < 0)
        return -1;
    sender->was_cut = false;
    count_batches(sender, sender->batches.count);
    if (rest.count > 0)
        sender->queue = rest;
    else if (answer.missing.count > 0)
        enqueue(sender, answer.missing);
    return rest.count > 0 || answer.missing.count > 0;
}

/* After a break the server is asked what it lacks by now. That is a step of its own only if the
 * transfer has moved on, or else a fault that spares empty requests would be retried for ever. */
static int send_pieces(void *state, struct arena *arena, struct error *err)
{
    struct piece_sender *sender = state;

    if (sender->was_cut) {
        const char *next = text_copy(arena, sender->queue.count > 0 ? sender->queue.items[0] : "");
        int more = send_request(sender, arena, (struct texts){ 0 }, err);

        if (more <= 0 || !text_equal(next, sender->queue.items[0]))
            return more;
    }
    return send_request(sender, arena, sender->queue, err);
}

int pieces_upload(struct piece_upload *upload, struct error *err)
{
    struct piece_sender sender = { upload };

    enqueue(&sender, upload->first);

    int result = repeat(send_pieces, &sender, err);

    arena_free(&sender.arena);
    return result;
}

static int unpack_answer(struct arena *arena, struct bytes answer, struct texts digests,
                         struct plain_pieces *got, struct error *err)
{
    struct pieces pieces;

    *got = (struct plain_pieces){ 0 };
    if (pieces_read(arena, answer, &pieces, err) < 0)
        return -1;
    FOR_EACH (piece, pieces) {
        if (got->count == digests.count || !text_equal(piece->digest, digests.items[got->count]))
            return fail(err, ERROR_INVALID, "the server sent another piece than was asked for");
        LIST_ADD(arena, *got, { piece->digest });
        if (piece_unpack(arena, piece, &LIST_LAST(*got)->data, err) < 0)
            return -1;
    }
    return 0;
}

/* The server verifies the pieces before it sends them only if the request has check=1. That is set
 * on the second try, after a damaged answer. */
int pieces_download(struct arena *arena, struct client *client, const char *path,
                    struct texts digests, int64_t wait_s, struct plain_pieces *got,
                    struct error *err)
{
    digests.count = MIN(digests.count, LIMIT_PIECES_ASKED);
    for (int check = 0; check < DOWNLOAD_TRIES; check++) {
        struct arena answer = { 0 };
        struct call call = { .path =
                                 text_format(arena, "%swait=%" PRId64 "&check=%d&digests=%s", path,
                                             wait_s, check, texts_join(arena, digests, ",")) };
        int called = client_call(client, &answer, &call, err);
        int result = called < 0 ? -1 : unpack_answer(arena, call.answer, digests, got, err);

        arena_free(&answer);
        if (called < 0 || result == 0)
            return result;
    }
    return fail(err, ERROR_INTERNAL, "%s; try again", err->text);
}

struct chunk_position {
    const struct transfer *transfer;
    int64_t done;
};

static int send_chunk(void *state, struct arena *arena, struct error *err)
{
    const struct transfer *transfer = ((struct chunk_position *)state)->transfer;
    int64_t *done = &((struct chunk_position *)state)->done;

    int64_t size = lseek(transfer->fd, 0, SEEK_END);
    struct stored_size stored;
    struct call call = {
        .method = "PUT",
        .path =
            text_format(arena, "%soffset=%" PRId64 "&size=%" PRId64, transfer->path, *done, size),
        .schema = &stored_size_schema,
        .record = &stored,
    };

    if (file_read_at(arena, transfer->fd, *done, LIMIT_CHUNK, &call.body, err) < 0
        || client_call(transfer->client, arena, &call, err) < 0)
        return -1;
    *done = stored.size;
    return *done < size;
}

int transfer_upload(const struct transfer *transfer, struct error *err)
{
    return repeat(send_chunk, &(struct chunk_position){ transfer }, err);
}

static int receive_chunk(void *state, struct arena *arena, struct error *err)
{
    const struct transfer *transfer = ((struct chunk_position *)state)->transfer;
    int64_t *done = &((struct chunk_position *)state)->done;
    struct call call = { .path = text_format(arena, "%soffset=%" PRId64, transfer->path, *done) };

    if (client_call(transfer->client, arena, &call, err) < 0)
        return err->kind == ERROR_FORBIDDEN ? -1 : fail(err, ERROR_UNAVAILABLE, "%s", err->text);
    *done += (int64_t)call.answer.size;
    return file_write_all(transfer->fd, call.answer, err) < 0
               ? -1
               : call.answer.size >= LIMIT_CHUNK && *done <= LIMIT_ARCHIVE;
}

static bool file_has_digest(int fd, const char *expected)
{
    struct arena arena = { 0 };
    struct digest *digest = digest_begin(&arena);
    char block[64 * KIB];
    off_t offset = 0;

    for (ssize_t size; (size = pread(fd, block, sizeof block, offset)) > 0; offset += size)
        digest_add(digest, (struct bytes){ block, size });
    bool matches = text_equal(digest_end(&arena, digest), expected);

    arena_free(&arena);
    return matches;
}

int transfer_download(const struct transfer *transfer, const char *digest, struct error *err)
{
    for (int try = 0; try < DOWNLOAD_TRIES; try++) {
        if (repeat(receive_chunk,
                   &(struct chunk_position){ transfer, lseek(transfer->fd, 0, SEEK_END) }, err)
            < 0)
            return -1;
        if (file_has_digest(transfer->fd, digest))
            return 0;
        if (ftruncate(transfer->fd, 0) < 0)
            return fail_errno(err, "cannot drop a damaged download");
    }
    return fail(err, ERROR_INTERNAL, "the files that arrived do not match their digest; try again");
}
