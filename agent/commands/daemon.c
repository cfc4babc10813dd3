/* start, stop and status. */
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "attempt/submission.h"
#include "berth/clock.h"
#include "berth/file.h"
#include "berth/limits.h"
#include "berth/log.h"
#include "commands/commands.h"

#define PATIENCE_MS (10 * SECOND_MS)
#define SETTLE_MS 300 /* long enough to hear that the server rejects us */
#define LOOK_MS 10
#define LOG_ROTATION_SIZE (10 * MIB)

const char *command_hint(const struct invocation *call, const char *command)
{
    const char *dir = ((const struct dir_settings *)call->settings)->dir;

    return text_format(call->arena, "berth-agent %s%s%s", command, dir ? " --dir " : "",
                       dir ? text_quote(call->arena, dir) : "");
}

/* Stopping must work with a broken profile, so this does not load it. */
static int open_lock(struct invocation *call, struct agent *agent, struct error *err)
{
    const struct dir_settings *settings = call->settings;

    if (agent_locate(call->arena, settings->dir, agent, err) < 0
        || agent_load_identity(call->arena, agent, err) < 0)
        return -1;
    return agent_open_lock(call->arena, agent, err);
}

static const char *last_line(struct arena *arena, const char *path)
{
    struct error unheeded;
    const char *text = "";

    file_read_text(arena, path, 2 * LOG_ROTATION_SIZE, &text, &unheeded);
    struct texts lines = text_words(arena, text, "\n");

    return lines.count > 0 ? log_message_of(arena, *LIST_LAST(lines)) : NULL;
}

static void rotate(struct arena *arena, const char *log)
{
    struct stat status;

    if (stat(log, &status) == 0 && status.st_size > LOG_ROTATION_SIZE)
        rename(log, text_format(arena, "%s.old", log));
}

static int start(struct invocation *call, struct error *err)
{
    struct arena *arena = call->arena;
    struct agent agent;
    int lock = open_lock(call, &agent, err), status;

    if (lock < 0 || agent_load_profile(arena, &agent, err) < 0)
        return -1;
    if (file_lock_holder(lock, 0)) {
        log_line("The agent is already running (pid %d).", (int)file_lock_holder(lock, 0));
        return 0;
    }
    struct process process = {
        .argv = TEXTS(process_self(arena), "run", "--dir", agent.dir),
        .environment = process_environment(arena),
        .log = agent_path(arena, &agent, "agent.log"),
    };

    rotate(arena, process.log);
    pid_t pid = process_start(arena, &process, err);

    if (pid < 0)
        return -1;
    for (int64_t deadline = clock_steady() + PATIENCE_MS; clock_steady() < deadline;
         clock_sleep(LOOK_MS)) {
        if (process_ended(pid, &status))
            return fail(err, ERROR_REFUSED, "the agent stopped at once: %s",
                        text_or(last_line(arena, process.log), "it gave no reason"));
        if (file_lock_holder(lock, 0) == pid)
            deadline = MIN(deadline, clock_steady() + SETTLE_MS);
    }
    log_line("The agent for %s is running (pid %d). Its log is %s.", agent.identity.cluster,
             (int)pid, process.log);
    return 0;
}

static int stop(struct invocation *call, struct error *err)
{
    struct agent agent;
    int lock = open_lock(call, &agent, err);

    if (lock < 0)
        return -1;
    pid_t pid = file_lock_holder(lock, 0);

    if (pid <= 0) {
        log_line("The agent is not running on %s.", agent.greeting.host);
        return 0;
    }
    kill(pid, SIGTERM);
    for (int64_t deadline = clock_steady() + PATIENCE_MS; file_lock_holder(lock, 0) == pid;
         clock_sleep(LOOK_MS))
        if (clock_steady() > deadline)
            return fail(err, ERROR_UNAVAILABLE,
                        "the agent (pid %d) does not stop; `kill -9` is safe", (int)pid);
    log_line("The agent has stopped. Its jobs go on, and it catches up when it is started again.");
    return 0;
}

struct status {
    bool running;
    int64_t pid;
    const char *host, *cluster, *server, *last_log_line;
    int64_t attempts;
};

#define RECORD struct status
static const struct schema status_schema =
    SCHEMA(FIELD(running), MAYBE_FIELD(pid), FIELD(host), FIELD(cluster), FIELD(server),
           FIELD(attempts), FIELD(last_log_line));
#undef RECORD

static int show_status(struct invocation *call, struct error *err)
{
    struct arena *arena = call->arena;
    struct texts tokens;
    struct agent agent;
    int lock = open_lock(call, &agent, err);

    if (lock < 0 || submission_tokens(arena, &agent, &tokens, err) < 0)
        return -1;
    pid_t pid = file_lock_holder(lock, 0);
    struct status status = {
        pid != 0,
        pid ? pid : NONE,
        agent.greeting.host,
        agent.identity.cluster,
        agent.identity.server.url,
        last_line(arena, agent_path(arena, &agent, "agent.log")),
        (int64_t)tokens.count,
    };

    if (call->json) {
        puts(json_write(arena, record_to_json(arena, &status_schema, &status), JSON_INDENT(2)));
        return !status.running;
    }
    if (status.running)
        printf("running on %s (pid %d)\n", status.host, (int)pid);
    else
        printf("not running on %s; start it with `%s`\n", status.host, command_hint(call, "start"));
    printf("cluster   %s\nserver    %s\nfollowing %s\n", status.cluster, status.server,
           text_counted(arena, status.attempts, "job"));
    if (status.last_log_line)
        printf("last log  %s\n", status.last_log_line);
    return !status.running;
}

static const struct flag flags[] = { DIR_FLAG, { 0 } };

const struct command start_command = {
    .name = "start",
    .summary = "Start the agent in the background",
    .details = "It does nothing if the agent is running, so cron can call it every few minutes.",
    .example = "berth-agent start",
    .flags = flags,
    .settings_size = sizeof(struct dir_settings),
    .run = start,
};

const struct command stop_command = {
    .name = "stop",
    .summary = "Stop the agent; its jobs go on",
    .example = "berth-agent stop",
    .flags = flags,
    .settings_size = sizeof(struct dir_settings),
    .run = stop,
};

const struct command status_command = {
    .name = "status",
    .summary = "Say whether the agent is running on this host",
    .details = "The exit status is 0 if it is.",
    .example = "berth-agent status",
    .flags = flags,
    .settings_size = sizeof(struct dir_settings),
    .has_json = true,
    .run = show_status,
};
