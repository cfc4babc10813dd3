#include "files/download.h"

#include <inttypes.h>

#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/files/build.h"
#include "berth/net/retry.h"
#include "berth/net/transfer.h"
#include "output/progress.h"

#define RETRY_FOR_MS (60 * SECOND_MS) /* for a server that has stopped answering */
#define PAUSE_MS 500

struct downloader {
    struct session *session;
    int64_t fetch_id;
    struct texts pending; /* the digests still to be read, in order */
    struct arena arena;   /* holds `got`, and is freed before each request */
    struct plain_pieces got;
};

static int request_pieces(struct downloader *self, struct error *err)
{
    arena_free(&self->arena);
    self->got = (struct plain_pieces){ 0 };

    const char *path = text_format(&self->arena, "/v1/fetches/%" PRId64 "/pieces?", self->fetch_id);

    return pieces_download(&self->arena, self->session->client, path, self->pending, 0, &self->got,
                           err);
}

static int download_more(struct downloader *self, struct error *err)
{
    struct retry retry = { ERROR_UNAVAILABLE, .deadline = clock_steady() + RETRY_FOR_MS,
                           .pause_ms = PAUSE_MS };

    while (request_pieces(self, err) < 0)
        if (!retry_pause(&retry, err))
            return -1;
    return self->got.count > 0 ? 0
                               : fail(err, ERROR_INTERNAL, "the server sent none of the pieces");
}

/* DATA is valid until the next piece is read. */
static int read_piece(void *context, struct arena *arena, const char *digest, struct bytes *data,
                      struct error *err)
{
    struct downloader *self = context;
    struct texts *pending = &self->pending;

    FOR_EACH (piece, self->got) {
        *data = piece->data;
        if (text_equal(piece->digest, digest))
            return 0;
    }
    while (pending->count > 0 && !text_equal(pending->items[0], digest))
        *pending = (struct texts){ pending->items + 1, pending->count - 1 };
    if (pending->count == 0)
        return fail(err, ERROR_NOT_FOUND, "a piece is not among those that were to come");
    if (download_more(self, err) < 0)
        return err->kind == ERROR_NOT_FOUND ? fail(err, ERROR_REFUSED, "%s", err->text) : -1;
    *data = self->got.items[0].data;
    return 0;
}

/* Loads the tree twice. The first load has only the root piece, which names the pieces that the
 * second load needs. */
int download_manifest(struct session *session, struct arena *arena, int64_t fetch_id,
                      const char *tree, struct manifest *files, struct error *err)
{
    struct downloader self = { session, fetch_id, TEXTS(tree) };
    struct tree_source reading = { read_piece, &self };
    int result = tree_load(arena, tree, &reading, files, err);

    self.pending = reading.own;
    if (result == 0)
        result = tree_load(arena, tree, &reading, files, err);
    arena_free(&self.arena);
    return result == 0 && reading.missing.count > 0
               ? fail(err, ERROR_INTERNAL, "the list of the files did not come whole")
               : result;
}

static int read_part(void *context, struct arena *arena, const struct file_entry *file,
                     int64_t index, struct file_part *part, struct error *err)
{
    struct bytes piece;

    return read_piece(context, arena, file_piece(arena, file, index), &piece, err) < 0
               ? -1
               : file_part_cut(file, index, piece, part, err);
}

int download_files(struct session *session, int64_t fetch_id, struct manifest files,
                   const char *folder, struct error *err)
{
    struct arena arena = { 0 };
    struct downloader self = { session, fetch_id };
    struct progress progress = { "receiving", manifest_bytes(files) };
    struct builder builder = { read_part, .context = &self, .resumes = true,
                               .byte_counter =
                                   &(struct byte_counter){ progress_update, &progress } };

    FOR_EACH (file, files)
        for (int64_t i = 0; i < file_piece_count(file); i++)
            if (self.pending.count == 0
                || !text_after(file->pieces + i * DIGEST_LENGTH, *LIST_LAST(self.pending)))
                LIST_ADD(&arena, self.pending, file_piece(&arena, file, i));

    int result = folder_build(&builder, folder, files, err);

    progress_end(&progress);
    arena_free(&self.arena);
    arena_free(&arena);
    return result;
}
