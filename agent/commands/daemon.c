/* `berth-agent start`, `revive`, `stop` and `status`. */
#include <stdio.h>

#include "attempt/submission.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "berth/os/registry.h"
#include "berth/os/wrap.h"
#include "commands/commands.h"
#include "daemon/daemon.h"
#include "daemon/service_job.h"

#define STATUS_INDENT 10

static const char *dir_of(const struct invocation *call)
{
    return ((const struct dir_settings *)call->settings)->dir;
}

const char *command_hint(const struct invocation *call, const char *command)
{
    const char *dir = dir_of(call);

    return text_format(call->arena, "berth-agent %s%s%s", command, dir ? " --dir " : "",
                       dir ? text_quote(call->arena, dir) : "");
}

static int start(struct invocation *call, struct error *err)
{
    return daemon_start(call->arena, dir_of(call), err);
}

static int revive(struct invocation *call, struct error *err)
{
    return daemon_revive(call->arena, dir_of(call), err);
}

/* A site's login address often leads to several login nodes, so the agent may be running on another
 * one than the user is on. */
static void mention_other_copies(const struct invocation *call, const struct agent *agent)
{
    struct texts hosts = registry_hosts(call->arena, agent->dir);

    FOR_EACH (host, hosts)
        if (!text_equal(*host, agent->sender.host))
            log_line("It was also started on %s, and only `stop` there ends that copy.", *host);
    if (service_job_exists(call->arena, agent))
        log_line("A job of the scheduler runs it, until `%s`.",
                 command_hint(call, "autostart job --remove"));
}

static int stop(struct invocation *call, struct error *err)
{
    struct agent agent;
    int ran = daemon_open(call->arena, dir_of(call), &agent, err) < 0
                  ? -1
                  : daemon_end(call->arena, &agent, err);

    if (ran < 0)
        return -1;
    if (ran)
        log_line(
            "The agent has stopped. Its jobs go on, and it catches up when it is started again.");
    else
        log_line("The agent is not running on %s.", agent.sender.host);
    mention_other_copies(call, &agent);
    return 0;
}

struct status {
    bool running;
    int64_t pid;
    const char *host, *cluster, *server, *last_log_line;
    int64_t attempts;
    struct texts started_on;
    bool service_job;
};

#define RECORD struct status
static const struct schema status_schema =
    SCHEMA(FIELD(running), MAYBE_FIELD(pid), FIELD(host), FIELD(cluster), FIELD(server),
           FIELD(attempts), FIELD(last_log_line), FIELD(started_on), FIELD(service_job));
#undef RECORD

static int show_status(struct invocation *call, struct error *err)
{
    struct arena *arena = call->arena;
    struct texts attempt_ids;
    struct agent agent;
    int lock = daemon_open(arena, dir_of(call), &agent, err);

    if (lock < 0 || submission_attempt_ids(arena, &agent, &attempt_ids, err) < 0)
        return -1;
    pid_t pid = file_lock_holder(lock, 0);
    struct status status = {
        pid != 0,
        pid ? pid : NONE,
        agent.sender.host,
        agent.identity.cluster,
        agent.identity.server.url,
        daemon_last_log_message(arena, &agent),
        (int64_t)attempt_ids.count,
        registry_hosts(arena, agent.dir),
        service_job_exists(arena, &agent),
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
        puts(text_hang(arena, "last log", status.last_log_line, STATUS_INDENT,
                       terminal_width(stdout)));
    mention_other_copies(call, &agent);
    return !status.running;
}

static const struct flag flags[] = { DIR_FLAG, { 0 } };

const struct command start_command = {
    .name = "start",
    .summary = "Start the agent in the background",
    .details = "It does nothing if the agent is running. Until `stop`, any `berth` command on\n"
               "this host starts it again should it have died; see also `autostart`.",
    .example = "berth-agent start",
    .flags = flags,
    .settings_size = sizeof(struct dir_settings),
    .run = start,
};

const struct command revive_command = {
    .name = "revive",
    .summary = "Start the agent again as it was, unless it runs or was stopped",
    .details = "`berth` calls this, and so does cron after `berth-agent autostart cron`.",
    .example = "berth-agent revive",
    .flags = flags,
    .settings_size = sizeof(struct dir_settings),
    .run = revive,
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
