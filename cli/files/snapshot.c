#include "files/snapshot.h"

#include <inttypes.h>
#include <unistd.h>

#include "berth/file.h"
#include "berth/limits.h"
#include "berth/protocol.h"
#include "output/progress.h"

int snapshot_pack(struct arena *arena, const struct scan *scan, struct snapshot *snapshot,
                  struct error *err)
{
    struct progress progress = { "packing", scan->bytes };

    *snapshot = (struct snapshot){ NULL, -1 };
    if (scan->members.count == 0)
        return 0;
    snapshot->fd = file_open_temporary(arena, err);
    if (snapshot->fd < 0)
        return -1;
    int result = archive_pack(arena, scan->root, scan->members, snapshot->fd, progress_update,
                              &progress, &snapshot->digest, err);

    progress_end(&progress);
    return result;
}

static int send_part(struct session *session, const struct snapshot *snapshot, int64_t size,
                     struct extent *stored, struct error *err)
{
    struct arena scratch = { 0 };
    struct call call = {
        .method = "PUT",
        .path = text_format(&scratch, "/v1/snapshots/%s?offset=%" PRId64 "&size=%" PRId64,
                            snapshot->digest, stored->size, size),
        .schema = &extent_schema,
        .record = stored,
    };
    bool failed =
        file_read_at(&scratch, snapshot->fd, stored->size, LIMIT_CHUNK, &call.body, err) < 0
        || client_call(session->client, &scratch, &call, err) < 0;

    arena_free(&scratch);
    return failed ? -1 : 0;
}

int snapshot_upload(struct session *session, const struct snapshot *snapshot, struct error *err)
{
    struct progress progress = { "sending", lseek(snapshot->fd, 0, SEEK_END) };
    struct extent stored = { 0 };
    int result = 0;

    while (result == 0 && stored.size < progress.total) {
        result = send_part(session, snapshot, progress.total, &stored, err);
        progress_update(&progress, stored.size);
    }
    progress_end(&progress);
    return result;
}
