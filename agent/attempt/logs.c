#include "attempt/logs.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "berth/base/limits.h"
#include "berth/os/file.h"
#include "berth/os/secret_mask.h"
#include "berth/wire/logs.h"
#include "berth/wire/protocol.h"

/* What the server's copy should have from OFFSET on. */
static int next_part(struct arena *arena, const char *folder, int fd, int64_t size, bool ended,
                     int64_t offset, struct bytes *part, struct error *err)
{
    int64_t past_note = offset - LOG_HEAD_SIZE - LOG_NOTE_SIZE;
    int64_t from =
        offset < LOG_HEAD_SIZE ? offset : MAX(LOG_HEAD_SIZE, size - LOG_TAIL_SIZE) + past_note;
    int64_t end = offset < LOG_HEAD_SIZE ? MIN(size, LOG_HEAD_SIZE) : ended ? size : 0;
    struct secret_mask mask = { 0 };

    *part = (struct bytes){ 0 };
    if (offset >= LOG_HEAD_SIZE && past_note < 0) {
        if (size > LOG_HEAD_SIZE)
            *part = bytes_of(&LOG_NOTE[offset - LOG_HEAD_SIZE]);
        return 0;
    }
    if (from >= end)
        return 0;
    if (secret_mask_load(arena, folder, &mask, err) < 0)
        return -1;
    return secret_mask_read(arena, &mask, fd, from, MIN(end - from, LIMIT_CHUNK), !ended, part,
                            err);
}

int log_send_next(struct arena *arena, struct client *client, const char *attempt_id, int64_t seat,
                  const char *folder, bool ended, int64_t *sent, struct error *err)
{
    /* The log is opened anew each time, since NFS gives a file's present size only on open. */
    int fd = file_open_plain(arena, path_join(arena, folder, "log"), err);

    /* The size of the server's copy. If the server takes no more of this log (ERROR_NOT_FOUND),
     * this initial value stays, and is past the end of anything that could be sent. */
    struct stored_size extent = { 2 * LIMIT_LOG };
    struct stat status;
    struct call call = {
        .method = "PUT",
        .path = text_format(arena, "/v1/agent/attempts/%s/log?seat=%" PRId64 "&offset=%" PRId64,
                            attempt_id, seat, *sent),
        .schema = &stored_size_schema,
        .record = &extent,
    };

    if (fd < 0)
        return err->kind == ERROR_NOT_FOUND ? 0 : -1;
    if (fstat(fd, &status) < 0)
        return fail_errno(err, "cannot read the log in %s", folder);
    if (next_part(arena, folder, fd, status.st_size, ended, *sent, &call.body, err) < 0)
        return -1;
    if (call.body.size == 0)
        return 0;
    if (client_call(client, arena, &call, err) < 0 && err->kind != ERROR_NOT_FOUND)
        return call.status / 100 == 4 && err->kind != ERROR_INTERNAL
                   ? -1
                   : fail(err, ERROR_UNAVAILABLE, "%s", err->text);
    *sent = extent.size;
    return 1;
}
