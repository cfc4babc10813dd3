#include "berth/net/transfer.h"

#include <inttypes.h>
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
#define MOST_UNPACKED (4 * PIECE_SIZE) /* bytes in one request, before compression */

/* Makes one request. Returns 1 if there is more to do, and 0 if not. */
typedef int step_fn(void *state, struct arena *arena, struct error *err);

/* Repeats STEP until it is done. If the server cannot be reached, STEP is retried until PATIENCE_MS
 * after the last step that succeeded. The very first step is not retried, so that a server that is
 * down is reported at once. */
static int repeat(step_fn *step, void *state, struct error *err)
{
    struct retry retry = { ERROR_UNAVAILABLE, .deadline = 0, .pause_ms = PAUSE_MS };
    int more;

    do {
        struct arena scratch = { 0 };

        more = step(state, &scratch, err);
        arena_free(&scratch);
        if (more > 0)
            retry.deadline = clock_steady() + PATIENCE_MS;
    } while (more > 0 || (more < 0 && retry_pause(&retry, err)));
    return more;
}

struct piece_sender {
    struct piece_upload *upload;
    struct arena arena; /* holds the queue */
    struct texts queue;
};

static void enqueue(struct piece_sender *sender, struct texts digests)
{
    struct piece_upload *upload = sender->upload;
    int64_t total = upload->byte_counter.done;

    arena_free(&sender->arena);
    sender->queue = (struct texts){ 0 };
    FOR_EACH (digest, digests) {
        const struct indexed_piece *piece = piece_index_find(upload->index, *digest);

        total += piece ? piece->size : 0;
        LIST_ADD(&sender->arena, sender->queue, text_copy(&sender->arena, *digest));
    }
    if (upload->announce)
        upload->announce(upload->byte_counter.context, total);
}

/* Adds a piece to BODY. Returns 1 if BODY has room for another piece. */
static int add_piece(struct piece_index *index, const char *digest, struct buf *body,
                     int64_t *bytes, struct error *err)
{
    struct arena scratch = { 0 };
    struct bytes data;
    int room = piece_index_read(index, &scratch, digest, &data, err);

    if (room == 0) {
        struct piece piece = piece_pack(&scratch, digest, data);

        *bytes += (int64_t)data.size;
        room = pieces_add(body, &piece) && *bytes < MOST_UNPACKED;
    }
    arena_free(&scratch);
    return room;
}

/* The server works out which pieces it lacks only for a request with more=0, the last of the
 * queue. */
static int send_pieces(void *state, struct arena *arena, struct error *err)
{
    struct piece_sender *sender = state;
    struct texts *queue = &sender->queue;
    struct buf body = { .arena = arena };
    struct missing_pieces answer;
    int64_t bytes = 0;
    size_t count = 0;

    for (int room = 1; room && count < MIN(queue->count, LIMIT_PAGE); count++) {
        room = add_piece(sender->upload->index, queue->items[count], &body, &bytes, err);
        if (room < 0)
            return -1;
    }

    bool has_more = count < queue->count;
    struct call call = { "PUT", text_format(arena, "%smore=%d", sender->upload->path, has_more),
                         .body = buf_bytes(&body), .schema = &missing_pieces_schema,
                         .record = &answer };

    if (client_call(sender->upload->client, arena, &call, err) < 0)
        return -1;
    byte_counter_add(&sender->upload->byte_counter, bytes);
    if (has_more)
        *queue = (struct texts){ queue->items + count, queue->count - count };
    else if (answer.missing.count > 0)
        enqueue(sender, answer.missing);
    return has_more || answer.missing.count > 0;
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
