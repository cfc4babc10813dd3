#include "attempt/job_metrics.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "berth/base/clock.h"
#include "berth/base/limits.h"
#include "berth/os/file.h"
#include "berth/os/secret_mask.h"
#include "berth/wire/job_metrics.h"

/* Each part makes the server write the job's curves again, so a longer file is sent less often. */
#define SHORTEST_PAUSE_MS SECOND_MS
#define LONGEST_PAUSE_MS (10 * SECOND_MS)
#define BYTES_FOR_A_MS 10

/* Returns 1 if there is more. */
static int send_part(struct arena *arena, struct client *client, const char *url,
                     const char *folder, bool ended, struct metrics_sent *sent, struct error *err)
{
    int fd = file_open_plain(arena, path_join(arena, folder, "metrics.jsonl"), err);
    struct metrics_receipt receipt;
    struct call call = { "PUT", .schema = &metrics_receipt_schema, .record = &receipt };
    struct secret_mask mask = { 0 };
    struct stat status;

    if (fd < 0)
        return -1;
    if (fstat(fd, &status) < 0)
        return fail_errno(err, "cannot read the metrics in %s", folder);
    int64_t size = status.st_size, offset = metrics_part_start(sent->position);
    int64_t stamp = size ^ (status.st_mtim.tv_sec * SECOND_MS * MILLION + status.st_mtim.tv_nsec);

    if (stamp == sent->stamp && (!ended || sent->position >= size))
        return 0;
    if (size - sent->position > LIMIT_METRICS_BACKLOG)
        offset = size - LIMIT_METRICS_BACKLOG / 2;
    bool reaches_end = size - offset <= LIMIT_CHUNK;

    call.path =
        text_format(arena, "%s&offset=%" PRId64 "&last=%d", url, offset, ended && reaches_end);
    if (secret_mask_load(arena, folder, &mask, err) < 0
        || secret_mask_read(arena, &mask, fd, offset, MAX(0, MIN(size - offset, LIMIT_CHUNK)),
                            !ended, &call.body, err)
               < 0
        || client_call(client, arena, &call, err) < 0)
        return -1;
    sent->position = receipt.position;
    sent->stamp = receipt.was_read && reaches_end ? stamp : 0;
    return !sent->stamp;
}

int metrics_send_next(struct arena *arena, struct client *client, const char *attempt_id,
                      int64_t seat, const char *folder, bool ended, struct metrics_sent *sent,
                      struct error *err)
{
    if (ended ? sent->is_whole : clock_steady() < sent->due_at)
        return 0;
    const char *url =
        text_format(arena, "/v1/agent/attempts/%s/metrics?seat=%" PRId64, attempt_id, seat);
    int more = send_part(arena, client, url, folder, ended, sent, err);

    /* The job has no such file, or the server has seen the job leave its seat. */
    if (more < 0 && err->kind == ERROR_NOT_FOUND)
        more = 0;
    sent->is_whole = ended && more == 0;
    if (more > 0)
        return 1;
    sent->due_at =
        clock_steady() + MIN(SHORTEST_PAUSE_MS + sent->position / BYTES_FOR_A_MS, LONGEST_PAUSE_MS);
    return more;
}
