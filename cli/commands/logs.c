#include <stdlib.h>
#include <string.h>

#include "berth/base/utf8.h"
#include "berth/os/log.h"
#include "client/follow.h"
#include "client/group.h"
#include "commands/commands.h"
#include "output/terminal.h"

struct settings {
    bool follow;
    int64_t tail; /* or NONE */
};

/* JSON can hold only text, so NULs and invalid UTF-8 become '?'. */
static int print_as_json(struct session *session, int64_t id, int64_t size, bool follow,
                         struct error *err)
{
    struct arena *arena = session->arena;
    struct job_view job;
    const char *cut;
    char *log = NULL;
    size_t length = 0;

    if ((follow ? job_await_end(session, id, &job, NULL, err)
                : job_fetch(session, id, "", &job, NULL, err))
        < 0)
        return -1;
    FILE *memory = open_memstream(&log, &length);

    if (!memory)
        return fail_errno(err, "cannot hold the log");
    int result = job_print_log(session, id, false, memory, &size, err);

    fclose(memory);
    arena_defer(arena, free, log);
    if (result < 0 || job_log_note_cut(session, id, size, &cut, err) < 0)
        return -1;
    for (char *nul = log; (nul = memchr(nul, '\0', length - (nul - log)));)
        *nul = '?';
    json_t *json =
        json_pack("{sI ss ss ss*}", "id", (json_int_t)id, "state", job_state_names[job.state],
                  "log", utf8_repair(arena, log), "cut", cut);

    return print_json(arena, json_keep(arena, json));
}

static int print_log(struct invocation *call, struct session *session, int64_t id,
                     struct error *err)
{
    const struct settings *settings = call->settings;
    struct job_view job;
    int64_t size = 0;

    if ((settings->tail == NONE ? job_log_update(session, id, err)
                                : job_log_tail(session, id, settings->tail, &size, err))
        < 0)
        return -1;
    if (call->json)
        return print_as_json(session, id, size, settings->follow, err);
    if (settings->follow)
        return job_follow(session, id, size, &job, err);
    if (job_print_log(session, id, false, stdout, &size, err) < 0
        || (size == 0 && job_fetch(session, id, "", &job, NULL, err) < 0))
        return -1;
    if (size == 0)
        log_line("No output: %s", job_sentence(call->arena, &job));
    return job_log_note_cut(session, id, size, NULL, err);
}

static int logs(struct invocation *call, struct error *err)
{
    struct session session;
    struct job_views tasks;
    struct reference id;

    if (command_arg(call, 0, parse_reference, &id, err) < 0
        || session_open(call->arena, &session, err) < 0)
        return -1;
    if (id.job)
        return print_log(call, &session, id.job, err);
    if (call->json)
        return fail(err, ERROR_USAGE, "--json is for one job; `berth show` lists a group's");
    if (group_tasks(&session, id.group, NULL, &tasks, NULL, err) < 0)
        return -1;
    FOR_EACH (task, tasks) {
        printf("==> job %s (%s) <==\n", format_integer(call->arena, task->id),
               utf8_printable(call->arena, text_or(task->task, "")));
        fflush(stdout);
        if (print_log(call, &session, task->id, err) < 0)
            return -1;
    }
    return 0;
}

static const struct flag flags[] = {
    { "--follow", NULL, NULL, AT(follow), "keep printing until the job ends", "-f" },
    { "--tail", "N", parse_count, AT(tail), "only the last N lines so far", "-n" },
    { 0 },
};

const struct command logs_command = {
    .name = "logs",
    .arguments = "ID",
    .summary = "Print the output and errors of a job or group",
    .example = "berth logs -f 12",
    .min_args = 1,
    .max_args = 1,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .defaults = &(const struct settings){ .tail = NONE },
    .has_json = true,
    .everyday = true,
    .run = logs,
};
