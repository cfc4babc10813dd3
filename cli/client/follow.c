#include "client/follow.h"

#include <inttypes.h>
#include <stdio.h>

#include "berth/base/clock.h"
#include "berth/base/limits.h"
#include "berth/model/tasks.h"
#include "berth/os/log.h"
#include "berth/wire/logs.h"
#include "output/diagnosis.h"
#include "output/terminal.h"

int parse_job_id(struct arena *arena, const char *text, void *out, struct error *err)
{
    if (!read_integer(text, out))
        return fail(err, ERROR_INVALID,
                    "'%.80s' is not a job's id, which is a number; see `berth ls`", text);
    return 0;
}

int read_references(struct invocation *call, struct references *ids, struct error *err)
{
    *ids = (struct references){ 0 };
    for (size_t i = 0; i < call->args.count; i++) {
        LIST_ADD(call->arena, *ids, { 0 });
        if (command_arg(call, i, parse_reference, LIST_LAST(*ids), err) < 0)
            return -1;
    }
    return 0;
}

const char *reference_path(struct arena *arena, struct reference id, const char *rest)
{
    return text_format(arena, "/v1/%s/%" PRId64 "%s", id.group ? "groups" : "jobs",
                       id.group + id.job, rest);
}

const char *wait_query(const struct session *session)
{
    int64_t left_s = session->deadline
                         ? DIVIDE_UP(MAX(0, session->deadline - clock_steady()), SECOND_MS)
                         : LIMIT_WAIT_S;

    return left_s > 0 ? text_format(session->arena, "?wait=%" PRId64, left_s) : NULL;
}

int job_fetch(struct session *session, int64_t id, const char *query, struct job_view *job,
              json_t **json, struct error *err)
{
    struct call call = {
        .path = text_format(session->arena, "/v1/jobs/%" PRId64 "%s", id, query),
        .schema = &job_view_schema,
        .record = job,
    };

    if (session_persist(session, session->arena, &call, err) < 0)
        return -1;
    if (json)
        *json = call.answer_json;
    return 0;
}

const char *job_sentence(struct arena *arena, const struct job_view *job)
{
    struct buf text = { .arena = arena };

    buf_printf(&text, "job %" PRId64 "%s %s", job->id,
               job->task ? text_format(arena, " (%s)", job->task) : "",
               job->state == JOB_TIMEOUT ? "timed out"
               : job->state == JOB_SUCCEEDED || job->state == JOB_FAILED
                   ? job_state_names[job->state]
                   : text_format(arena, "%s %s", job_state_is_final(job->state) ? "was" : "is",
                                 job_state_names[job->state]));
    if (job->cluster && job->state != JOB_WAITING)
        buf_printf(&text, " on %s", job->cluster);
    if (job->reason)
        buf_printf(&text, ": %s", job_reason(arena, job));
    return buf_text(&text);
}

/* Says on standard error where the job waits, until it has started or ended. */
static int job_await_start(struct session *session, int64_t id, struct error *err)
{
    const char *last_printed = NULL;
    struct job_view job;

    /* The first poll waits a second, so a job that starts within that time prints no message. */
    for (int wait_s = 1;; wait_s = 5) {
        const char *query = text_format(session->arena, "?while=waiting,queued&wait=%d", wait_s);

        if (job_fetch(session, id, query, &job, NULL, err) < 0)
            return -1;
        const char *sentence = job_sentence(session->arena, &job);

        if ((job.state < JOB_RUNNING || (last_printed && job.state == JOB_RUNNING))
            && !text_equal(sentence, last_printed))
            log_line("%s", sentence);
        if (job.state >= JOB_RUNNING)
            return 0;
        last_printed = sentence;
    }
}

int job_await_end(struct session *session, int64_t id, struct job_view *job, json_t **json,
                  struct error *err)
{
    const char *query;

    do {
        query = wait_query(session);
        if (job_fetch(session, id, text_or(query, ""), job, json, err) < 0)
            return -1;
    } while (!job_state_is_final(job->state) && query);
    return 0;
}

int job_print_log(struct session *session, int64_t id, bool follow, FILE *out, int64_t *size,
                  struct error *err)
{
    struct log_filter filter = { 0 };
    bool more = true;
    int result = 0;

    while (more && result == 0) {
        struct arena scratch = { 0 };
        struct call call = { .path = text_format(
                                 &scratch, "/v1/jobs/%" PRId64 "/log?offset=%" PRId64 "&wait=%d",
                                 id, *size, follow ? LIMIT_WAIT_S : 0) };

        session->has_answered &= follow; /* only --follow waits out a server's restart */
        result = session_persist(session, &scratch, &call, err);
        if (result == 0) {
            struct bytes shown =
                is_terminal(out) ? log_filter_pass(&scratch, &filter, call.answer) : call.answer;

            if (fwrite(shown.data, 1, shown.size, out) != shown.size || fflush(out) == EOF)
                result = fail_errno(err, "cannot write the log");
            *size += (int64_t)call.answer.size;
            more = call.status != 204 && (follow || call.answer.size > 0);
        }
        arena_free(&scratch);
    }
    return result;
}

/* The server first has the agent of a running job send the rest of the log. */
static int fetch_extent(struct session *session, int64_t id, struct log_extent *extent,
                        struct error *err)
{
    struct call call = { .path = reference_path(session->arena, (struct reference){ id },
                                                "/log/extent?wait=3"),
                         .schema = &log_extent_schema,
                         .record = extent };

    return session_persist(session, session->arena, &call, err);
}

int job_log_update(struct session *session, int64_t id, struct error *err)
{
    return fetch_extent(session, id, &(struct log_extent){ 0 }, err);
}

int job_log_note_cut(struct session *session, int64_t id, int64_t size, const char **cut,
                     struct error *err)
{
    struct log_extent extent = { 0 };

    if (size > LOG_HEAD_SIZE && fetch_extent(session, id, &extent, err) < 0)
        return -1;
    if (extent.cut)
        log_line("note: %s", extent.cut);
    if (cut)
        *cut = extent.cut;
    return 0;
}

/* Finds where a log's lines start, as a terminal would show them. Nested progress bars print a line
 * feed for each redraw and then move the cursor up again, which takes that line's start back. */
struct line_finder {
    struct indices starts;
    enum {
        IN_TEXT,
        AFTER_ESCAPE,
        IN_NUMBER /* of an ESC [ sequence */
    } state;
    size_t number;
};

/* NEXT is the offset after BYTE. */
static void find_line(struct arena *arena, struct line_finder *finder, char byte, int64_t next)
{
    if (finder->state == IN_NUMBER && byte >= '0' && byte <= '9') {
        finder->number = MIN(finder->number * 10 + (size_t)(byte - '0'), finder->starts.count);
        return;
    }
    if (finder->state == IN_NUMBER && (byte == 'A' || byte == 'F'))
        finder->starts.count -= MIN(MAX(finder->number, 1), finder->starts.count);
    if (byte == '\n')
        LIST_ADD(arena, finder->starts, next);
    finder->number = 0;
    finder->state = byte == '\033'                                 ? AFTER_ESCAPE
                    : byte == '[' && finder->state == AFTER_ESCAPE ? IN_NUMBER
                                                                   : IN_TEXT;
}

/* Reads the log from OFFSET to SIZE, and gives in STARTS the offset of each line but the first. */
static int find_line_starts(struct session *session, int64_t id, int64_t offset, int64_t size,
                            struct indices *starts, struct error *err)
{
    struct line_finder finder = { 0 };

    for (size_t got = 1; offset < size && got > 0; offset += (int64_t)got) {
        struct arena scratch = { 0 };
        struct call call = {
            .path = text_format(&scratch, "/v1/jobs/%" PRId64 "/log?offset=%" PRId64, id, offset)
        };
        int result = session_persist(session, &scratch, &call, err);

        got = call.answer.size;
        for (int64_t at = 0; at < (int64_t)got && offset + at < size; at++)
            find_line(session->arena, &finder, call.answer.data[at], offset + at + 1);
        arena_free(&scratch);
        if (result < 0)
            return -1;
    }
    *starts = finder.starts;
    if (starts->count > 0 && *LIST_LAST(*starts) == size)
        starts->count--;
    return 0;
}

int job_log_tail(struct session *session, int64_t id, int64_t lines, int64_t *offset,
                 struct error *err)
{
    struct log_extent extent;
    struct indices starts = { 0 };

    if (fetch_extent(session, id, &extent, err) < 0)
        return -1;
    *offset = extent.size;
    for (int64_t window = 64 * KIB; *offset > 0 && (int64_t)starts.count < lines; window *= 8) {
        *offset = MAX(0, extent.size - window);
        if (find_line_starts(session, id, *offset, extent.size, &starts, err) < 0)
            return -1;
    }
    if (lines > 0 && (int64_t)starts.count >= lines)
        *offset = starts.items[starts.count - lines];
    return 0;
}

int job_follow(struct session *session, int64_t id, int64_t offset, struct job_view *job,
               struct error *err)
{
    if (job_await_start(session, id, err) < 0
        || job_print_log(session, id, true, stdout, &offset, err) < 0
        || job_log_note_cut(session, id, offset, NULL, err) < 0
        || job_fetch(session, id, "", job, NULL, err) < 0)
        return -1;
    log_line("%s", job_sentence(session->arena, job));
    log_diagnosis(session->arena, job);
    return 0;
}
