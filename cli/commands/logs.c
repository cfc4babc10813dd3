#include "berth/log.h"
#include "commands/commands.h"
#include "follow.h"

struct settings {
    bool follow;
};

static int logs(struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    struct session session;
    struct job_view job;
    int64_t id, size;

    if (command_arg(call, 0, parse_job_id, &id, err) < 0
        || session_open(call->arena, &session, err) < 0)
        return -1;
    if (settings->follow)
        return job_follow(&session, id, &job, err);
    if (job_print_log(&session, id, false, &size, err) < 0
        || (size == 0 && job_fetch(&session, id, "", &job, NULL, err) < 0))
        return -1;
    if (size == 0)
        log_line("No output: %s", job_sentence(call->arena, &job));
    return 0;
}

static const struct flag flags[] = {
    { "--follow", NULL, NULL, AT(follow), "keep printing until the job ends", "-f" },
    { 0 },
};

const struct command logs_command = {
    .name = "logs",
    .arguments = "ID",
    .summary = "Print a job's output and errors",
    .example = "berth logs -f 12",
    .min_args = 1,
    .max_args = 1,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = logs,
};
