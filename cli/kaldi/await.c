#include "kaldi/await.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "berth/base/clock.h"
#include "berth/net/retry.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "client/follow.h"

#define POLL_S 1 /* a signal cannot interrupt a request, so each poll is short */
#define MOST_EXPLAINED 3

static volatile sig_atomic_t caught;

static void note_signal(int number)
{
    caught = number;
}

void kaldi_catch_signals(void)
{
    struct sigaction action = { .sa_handler = note_signal, .sa_flags = SA_RESTART };

    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

bool kaldi_is_interrupted(void)
{
    return caught != 0;
}

static bool is_group(const struct kaldi_wait *waiting)
{
    return *waiting->id == 'g';
}

static const char *route(struct arena *arena, const struct kaldi_wait *waiting, const char *rest)
{
    return text_format(arena, "/v1/%s/%s%s", is_group(waiting) ? "groups" : "jobs", waiting->id,
                       rest);
}

struct polled_job {
    enum job_state state;
};

#define RECORD struct polled_job
static const struct schema polled_job_schema = SCHEMA(ENUM_FIELD(state, job_state_names));
#undef RECORD

/* A Kaldi recipe runs for days, so this waits out any outage of the server, and frees the memory of
 * each poll. */
static int await_end(const struct kaldi_wait *waiting, struct error *err)
{
    struct retry retry = { ERROR_UNAVAILABLE, .deadline = NO_DEADLINE,
                           .pause_ms = POLL_S * SECOND_MS, .program = waiting->program,
                           .notice = STILL_TRYING };
    struct polled_job polled = { JOB_WAITING };

    while (!caught && !job_state_is_final(polled.state)) {
        struct arena scratch = { 0 };
        struct call call = { .path = route(&scratch, waiting,
                                           text_format(&scratch, "?wait=%d", POLL_S)),
                             .schema = &polled_job_schema,
                             .record = &polled };
        bool failed = client_call(waiting->session->client, &scratch, &call, err) < 0;

        arena_free(&scratch);
        if (!failed)
            retry.failures = 0; /* the next outage is announced too */
        else if (!retry_pause(&retry, err))
            return fail(err, err->kind, "%s; job %s goes on", err->text, waiting->id);
    }
    return 0;
}

static int cancel(const struct kaldi_wait *waiting)
{
    struct arena *arena = waiting->session->arena;
    struct call call = { "POST", route(arena, waiting, "/cancel"),
                         json_keep(arena, json_object()) };
    struct error err;

    log_line("Caught a signal: %s, cancelling job %s and exiting", strsignal(caught), waiting->id);
    if (session_call(waiting->session, &call, &err) < 0)
        log_line("%s: %s; the job goes on until `berth cancel %s`", waiting->program, err.text,
                 waiting->id);
    return EXIT_INTERRUPTED;
}

/* Gets the tasks in the order of their indices. */
static int fetch_tasks(const struct kaldi_wait *waiting, struct job_views *tasks, struct error *err)
{
    struct session *session = waiting->session;
    struct arena *arena = session->arena;
    struct job_view job;
    json_t *json;

    *tasks = (struct job_views){ 0 };
    if (!is_group(waiting)) {
        struct call call = { .path = route(arena, waiting, ""),
                             .schema = &job_view_schema,
                             .record = &job };

        if (session_persist(session, arena, &call, err) < 0)
            return -1;
        LIST_ADD(arena, *tasks, job);
        return 0;
    }
    if (session_read_pages(session, text_format(arena, "/v1/jobs?group=%s&", waiting->id + 1), 0,
                           INT64_MAX, &json, err)
        < 0)
        return -1;
    for (size_t i = json_array_size(json); i-- > 0;) {
        if (record_from_json(arena, &job_view_schema, json_array_get(json, i), &job, err) < 0)
            return -1;
        LIST_ADD(arena, *tasks, job);
    }
    return 0;
}

/* Whether the log was written by this call, and ends in the task's exit status. The log's folder is
 * opened first, which makes an NFS client drop a cached "no such file". */
static bool log_has_status(const struct kaldi_wait *waiting, const char *log,
                           const struct job_view *task)
{
    struct arena scratch = { 0 };
    struct stat written, submitted;
    struct error ignored;
    struct bytes end = { 0 };

    file_open(&scratch, path_parent(&scratch, log), O_RDONLY, 0, &ignored);
    int fd = file_open(&scratch, log, O_RDONLY | O_NONBLOCK, 0, &ignored);
    const char *trailer = text_format(&scratch, " with status %" PRId64 "\n", task->exit_code);
    off_t size = (off_t)strlen(trailer);
    bool has_status =
        fd >= 0 && fstat(fd, &written) == 0 && written.st_size >= size
        && (stat(waiting->files->script, &submitted) < 0 || written.st_mtime >= submitted.st_mtime)
        && file_read_at(&scratch, fd, written.st_size - size, size, &end, &ignored) == 0
        && text_equal(end.data, trailer);

    arena_free(&scratch);
    return has_status;
}

static void report_one(const struct kaldi_wait *waiting, const struct job_view *task)
{
    struct arena *arena = waiting->session->arena;
    const struct kaldi_call *call = waiting->call;
    const char *log = kaldi_log_of(arena, call, format_integer(arena, call->range.first));

    if (task->state == JOB_FAILED && task->exit_code > 0)
        log_line("%s: job failed with status %" PRId64 ", log is in %s", waiting->program,
                 task->exit_code, log);
    else
        log_line("%s: job failed, log is in %s", waiting->program, log);
    if (strstr(log, "JOB"))
        log_line("%s: probably you forgot to put JOB=1:$nj in your script.", waiting->program);
}

/* A task's status is taken from its job, and not from its log, where the command could print
 * anything. If the log cannot say why the task failed, as after a time limit, Berth's own reason is
 * printed. */
static int report(const struct kaldi_wait *waiting, struct job_views tasks)
{
    struct arena *arena = waiting->session->arena;
    const struct kaldi_call *call = waiting->call;
    int64_t failed = 0, explained = 0;

    FOR_EACH (task, tasks) {
        const char *index = format_integer(arena, call->range.first + (task - tasks.items));
        const char *log = kaldi_log_of(arena, call, index);
        bool has_status = log_has_status(waiting, log, task);

        if (task->state == JOB_SUCCEEDED)
            continue;
        failed++;
        if ((!has_status || task->state != JOB_FAILED) && explained++ < MOST_EXPLAINED)
            log_line("%s: %s: %s; see `berth logs %" PRId64 "`", waiting->program, log,
                     job_sentence(arena, task), task->id);
    }
    if (failed > 0 && tasks.count == 1)
        report_one(waiting, tasks.items);
    else if (failed > 0)
        log_line("%s: %" PRId64 " / %zu failed, log is in %s", waiting->program, failed,
                 tasks.count, kaldi_log_of(arena, call, "*"));
    return failed > 0;
}

int kaldi_await(const struct kaldi_wait *waiting, struct error *err)
{
    struct job_views tasks;

    if (await_end(waiting, err) < 0)
        return -1;
    if (caught)
        return cancel(waiting);
    return fetch_tasks(waiting, &tasks, err) < 0 ? -1 : report(waiting, tasks);
}
