#include "berth/net/transfer.h"

#include <inttypes.h>
#include <unistd.h>

#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "berth/os/file.h"
#include "berth/wire/protocol.h"

#define PATIENCE_MS (60 * SECOND_MS)
#define PAUSE_MS 500
#define DOWNLOAD_TRIES 2

/* Moves one chunk and advances DONE. Returns 1 if there is more, and 0 if not. */
typedef int step_fn(const struct transfer *transfer, struct arena *arena, int64_t *done,
                    struct error *err);

/* A break is waited out only once something has moved: a server that is down is said at once. */
static int repeat(const struct transfer *transfer, step_fn *step, int64_t done, struct error *err)
{
    for (int64_t deadline = 0;;) {
        struct arena scratch = { 0 };
        int more = step(transfer, &scratch, &done, err);

        arena_free(&scratch);
        if (more >= 0 && transfer->progress)
            transfer->progress(transfer->context, done);
        if (more == 0
            || (more < 0 && (err->kind != ERROR_UNAVAILABLE || clock_steady() > deadline)))
            return more;
        if (more < 0)
            clock_sleep(PAUSE_MS);
        else
            deadline = clock_steady() + PATIENCE_MS;
    }
}

static int send_chunk(const struct transfer *transfer, struct arena *arena, int64_t *done,
                      struct error *err)
{
    int64_t size = lseek(transfer->fd, 0, SEEK_END);
    struct extent stored;
    struct call call = {
        .method = "PUT",
        .path =
            text_format(arena, "%soffset=%" PRId64 "&size=%" PRId64, transfer->path, *done, size),
        .schema = &extent_schema,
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
    return repeat(transfer, send_chunk, 0, err);
}

static int receive_chunk(const struct transfer *transfer, struct arena *arena, int64_t *done,
                         struct error *err)
{
    struct call call = { .path = text_format(arena, "%soffset=%" PRId64, transfer->path, *done) };

    if (client_call(transfer->client, arena, &call, err) < 0)
        return err->kind == ERROR_FORBIDDEN ? -1 : fail(err, ERROR_UNAVAILABLE, "%s", err->text);
    *done += (int64_t)call.answer.size;
    return file_write_all(transfer->fd, call.answer, err) < 0
               ? -1
               : call.answer.size >= LIMIT_CHUNK && *done <= LIMIT_ARCHIVE;
}

bool file_has_digest(int fd, const char *expected)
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
        if (repeat(transfer, receive_chunk, lseek(transfer->fd, 0, SEEK_END), err) < 0)
            return -1;
        if (file_has_digest(transfer->fd, digest))
            return 0;
        if (ftruncate(transfer->fd, 0) < 0)
            return fail_errno(err, "cannot drop a damaged download");
    }
    return fail(err, ERROR_INTERNAL, "the files that arrived do not match their digest; try again");
}
