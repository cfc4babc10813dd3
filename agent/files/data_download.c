#include "files/data_download.h"

#include <stdlib.h>
#include <string.h>

#include "berth/base/crypto.h"
#include "berth/net/transfer.h"
#include "berth/wire/files.h"

#define ASK_AGAIN_MS (5 * SECOND_MS) /* a piece is lost if the reply that carried it is */

static int compare_parts(const void *a, const void *b)
{
    const struct missing_part *x = a, *y = b;
    int order = strncmp(x->digest, y->digest, DIGEST_LENGTH);

    return order ? order : (x->file > y->file) - (x->file < y->file);
}

void data_download_sort(struct data_download *download)
{
    qsort(download->parts.items, download->parts.count, sizeof *download->parts.items,
          compare_parts);
}

/* Lists the pieces of the parts that have not been received, but at most MOST pieces and no part
 * from *END on. Sets *END to the first part that is left out. */
static struct texts next_pieces(const struct data_download *self, struct arena *arena, size_t most,
                                size_t *end)
{
    struct texts digests = { 0 };

    for (size_t i = self->received; i < *end; i++) {
        const char *digest = self->parts.items[i].digest;

        if (digests.count > 0 && strncmp(digest, *LIST_LAST(digests), DIGEST_LENGTH) == 0)
            continue;
        if (digests.count == most)
            *end = i;
        else
            LIST_ADD(arena, digests, arena_copy(arena, digest, DIGEST_LENGTH));
    }
    return digests;
}

static const char *route(struct arena *arena, struct data_access access, const char *what)
{
    return text_format(arena, "/v1/agent/attempts/%s/data/%s?version=%s&", access.attempt_id, what,
                       url_escape(arena, access.version->reference));
}

/* Any error but a refusal becomes ERROR_UNAVAILABLE, and is tried again. ERROR_NOT_FOUND means that
 * the attempt has just ended, which is no error: the next orders will drop the attempt. */
static int after_failed_request(struct plain_pieces *got, struct error *err)
{
    *got = (struct plain_pieces){ 0 };
    if (err->kind == ERROR_NOT_FOUND)
        return 0;
    return err->kind == ERROR_REFUSED ? -1 : fail(err, ERROR_UNAVAILABLE, "%s", err->text);
}

/* Has the agent of an added set send the next pieces to the server; see berth/wire/files.h. */
static int announce_wants(struct data_download *self, struct arena *arena,
                          struct data_access access, struct error *err)
{
    size_t end = self->parts.count;
    struct texts digests = next_pieces(self, arena, LIMIT_PIECES_WANTED, &end);
    struct wanted_pieces wanted = { 0 };

    FOR_EACH (digest, digests)
        LIST_ADD(arena, wanted.pieces, { access.version->fetch, *digest });

    struct call call = { "PUT", route(arena, access, "wants"),
                         record_to_json(arena, &wanted_pieces_schema, &wanted) };

    if (access.version->fetch && client_call(access.client, arena, &call, err) < 0)
        return -1;
    self->announced = end;
    self->active_at = clock_steady();
    return 0;
}

int data_download_fetch(struct arena *arena, struct data_download *download,
                        struct data_access access, struct plain_pieces *got, struct error *err)
{
    bool is_overdue = clock_steady() - download->active_at > ASK_AGAIN_MS;

    if ((download->received >= download->announced || is_overdue)
        && announce_wants(download, arena, access, err) < 0)
        return after_failed_request(got, err);

    struct texts digests =
        next_pieces(download, arena, LIMIT_PIECES_ASKED, &(size_t){ download->announced });

    if (pieces_download(arena, access.client, route(arena, access, "pieces"), digests, 0, got, err)
        < 0)
        return after_failed_request(got, err);
    return 0;
}

const struct missing_part *data_download_take(struct data_download *download,
                                              const struct plain_piece *piece)
{
    download->active_at = clock_steady();
    if (download->received == download->parts.count
        || strncmp(download->parts.items[download->received].digest, piece->digest, DIGEST_LENGTH)
               != 0)
        return NULL;
    return &download->parts.items[download->received++];
}
