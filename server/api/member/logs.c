/* Reading a job's log. */
#include "berth/wire/logs.h"
#include "api/api.h"
#include "store/blobs.h"
#include "store/history.h"
#include "store/jobs.h"
#include "store/log_readers.h"

static int read_log(struct tx *tx, int64_t job_id, int64_t offset, struct bytes *part,
                    struct error *err)
{
    struct log_segments segments;

    *part = (struct bytes){ 0 };
    if (store_log_segments(tx, job_id, &segments, err) < 0)
        return -1;
    FOR_EACH (segment, segments) {
        if (offset < segment->size)
            return store_blob_read(tx, segment->key, offset, part, err);
        offset -= segment->size;
    }
    return 0;
}

/* GET /v1/jobs/{id}/log. The job's state is read before its log: a log is complete before its job's
 * state is final, so a final state with no more bytes means the end. */
int api_job_log(struct request *req, struct error *err)
{
    struct dependency_state job;
    struct bytes part;
    int64_t offset = 0;

    if (request_query(req, "offset", parse_natural, &offset, err) < 0
        || watch_job(req, &job, err) < 0 || read_log(req->tx, job.id, offset, &part, err) < 0)
        return -1;
    if (part.size == 0 && job_state_is_final(job.state))
        return reply_nothing(req);
    if (part.size == 0
        && (req->is_long_poll ? store_log_follow : store_log_ask)(req->tx, job.id, err) < 0)
        return -1;
    if (part.size == 0 && request_can_wait(req))
        return 0;
    return reply_bytes(req, "application/octet-stream", part);
}

/* Whether a run printed more than its segment of SIZE bytes has. A last part that is shorter than
 * it could be is all that the run printed after the first part. */
static bool is_cut(int64_t size)
{
    int64_t last_part = size - LOG_HEAD_SIZE - LOG_NOTE_SIZE;

    return last_part == 0 || last_part >= LOG_TAIL_SIZE;
}

static const char cut_notice[] =
    "this log is cut: the server keeps a run's first 99 MiB, and its last 1 MiB once it has ended. "
    "The whole log is on the cluster, beside the job's folder";

/* GET /v1/jobs/{id}/log/extent. With `wait`, the agent first sends what the job has printed. */
int api_job_log_extent(struct request *req, struct error *err)
{
    struct log_extent extent = { 0 };
    struct log_segments segments;
    struct dependency_state job;

    if (watch_job(req, &job, err) < 0)
        return -1;
    int is_behind = request_can_wait(req) ? store_log_ask(req->tx, job.id, err) : 0;

    if (is_behind != 0)
        return MIN(is_behind, 0);
    if (store_log_segments(req->tx, job.id, &segments, err) < 0)
        return -1;
    FOR_EACH (segment, segments) {
        extent.size += segment->size;
        if (is_cut(segment->size))
            extent.cut = cut_notice;
    }
    return reply_record(req, 200, &log_extent_schema, &extent);
}
