#include "attempt/gpu_records.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "berth/base/clock.h"
#include "berth/model/gpu_use.h"
#include "berth/os/file.h"

/* Returns when it was written, or 0 unless that was after SINCE_MS. */
static int64_t read_if_new(struct arena *arena, const char *path, int64_t since_ms,
                           struct bytes *record)
{
    struct error unheeded;
    struct stat status;
    int fd = file_open_plain(arena, path, &unheeded);

    if (fd < 0 || fstat(fd, &status) < 0)
        return 0;
    int64_t at = status.st_mtim.tv_sec * SECOND_MS + status.st_mtim.tv_nsec / 1000000;

    return at > since_ms && file_read_at(arena, fd, 0, LIMIT_GPU_RECORD, record, &unheeded) >= 0
               ? at
               : 0;
}

int gpu_records_send(struct arena *arena, struct client *client, const char *token, int64_t seat,
                     const char *folder, size_t runs, int64_t *sent_ms, struct error *err)
{
    for (size_t run = 0; run < runs; run++) {
        struct call call = { "PUT" };
        int64_t at = read_if_new(arena, text_format(arena, "%s/gpus.%zu", folder, run), *sent_ms,
                                 &call.body);

        if (!at)
            continue;
        call.path = text_format(arena, "/v1/agent/attempts/%s/gpus?seat=%" PRId64 "&run=%zu", token,
                                seat, run);
        if (client_call(client, arena, &call, err) < 0 && err->kind == ERROR_UNAVAILABLE)
            return -1;
        *sent_ms = at;
    }
    return 0;
}
