/* start, revive, stop and status. */
#include <signal.h>
#include <stdio.h>

#include "attempt/submission.h"
#include "autostart/job.h"
#include "berth/clock.h"
#include "berth/file.h"
#include "berth/limits.h"
#include "berth/log.h"
#include "berth/roster.h"
#include "berth/wrap.h"
#include "commands/commands.h"
#include "revival.h"

#define STATUS_INDENT 10
#define PATIENCE_MS (10 * SECOND_MS)
#define SETTLE_MS 300 /* long enough to hear that the server rejects us */
#define LOOK_MS 10

const char *command_hint(const struct invocation *call, const char *command)
{
    const char *dir = ((const struct dir_settings *)call->settings)->dir;

    return text_format(call->arena, "berth-agent %s%s%s", command, dir ? " --dir " : "",
                       dir ? text_quote(call->arena, dir) : "");
}

int daemon_open(struct invocation *call, struct agent *agent, struct error *err)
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

    file_read_text(arena, path, 2 * AGENT_LOG_SIZE, &text, &unheeded);
    struct texts lines = text_words(arena, text, "\n");

    return lines.count > 0 ? log_message_of(arena, *LIST_LAST(lines)) : NULL;
}

/* Returns its pid once it has settled. */
static pid_t launch(struct arena *arena, const struct agent *agent, int lock, struct texts flags,
                    struct error *err)
{
    struct process process = { .environment = process_environment(arena),
                               .log = agent_rotate_log(arena, agent) };
    int status;

    texts_add_all(arena, &process.argv, TEXTS(process_self(arena), "run", "--dir", agent->dir));
    texts_add_all(arena, &process.argv, flags);
    pid_t pid = process_start(arena, &process, err);

    for (int64_t deadline = clock_steady() + PATIENCE_MS; pid > 0 && clock_steady() < deadline;
         clock_sleep(LOOK_MS)) {
        if (process_ended(pid, &status))
            return fail(err, ERROR_REFUSED, "the agent stopped at once: %s",
                        text_or(last_line(arena, process.log), "it gave no reason"));
        if (file_lock_holder(lock, 0) == pid)
            deadline = MIN(deadline, clock_steady() + SETTLE_MS);
    }
    return pid;
}

int daemon_start(struct invocation *call, struct error *err)
{
    struct arena *arena = call->arena;
    struct agent agent;
    int lock = daemon_open(call, &agent, err);

    if (lock < 0 || agent_load_profile(arena, &agent, err) < 0)
        return -1;
    if (file_lock_holder(lock, 0)) {
        log_line("The agent is already running (pid %d).", (int)file_lock_holder(lock, 0));
        return 0;
    }
    revival_restore_proxy(arena, &agent);
    pid_t pid = launch(arena, &agent, lock, (struct texts){ 0 }, err);

    if (pid < 0)
        return -1;
    if (!is_within_job()) { /* whose node and environment are only lent */
        revival_prepare(arena, &agent);
        if (revival_set_wanted(arena, &agent, true, err) < 0)
            log_line("warning: `berth` will not revive this agent: %s", err->text);
    }
    log_line("The agent for %s is running (pid %d). Its log is %s.", agent.identity.cluster,
             (int)pid, agent_path(arena, &agent, AGENT_LOG));
    return 0;
}

static int revive(struct invocation *call, struct error *err)
{
    struct agent agent;
    int lock = daemon_open(call, &agent, err);

    if (lock < 0 || !roster_has_died(call->arena, agent.dir))
        return MIN(lock, 0);
    if (revival_restore(call->arena, &agent, err) < 0)
        return -1;
    return MIN(launch(call->arena, &agent, lock, TEXTS("--if-started"), err), 0);
}

/* One name often leads to several login nodes. */
static void mention_other_copies(const struct invocation *call, const struct agent *agent)
{
    struct texts hosts = roster_hosts(call->arena, agent->dir);

    FOR_EACH (host, hosts)
        if (!text_equal(*host, agent->greeting.host))
            log_line("It was also started on %s, and only `stop` there ends that copy.", *host);
    if (service_job_exists(call->arena, agent))
        log_line("A job of the scheduler runs it, until `%s`.",
                 command_hint(call, "autostart job --remove"));
}

int daemon_end(struct arena *arena, const struct agent *agent, struct error *err)
{
    int lock = agent_open_lock(arena, agent, err);

    if (lock < 0 || revival_set_wanted(arena, agent, false, err) < 0)
        return -1;
    pid_t pid = file_lock_holder(lock, 0);

    if (pid <= 0)
        return 0;
    kill(pid, SIGTERM);
    kill(pid, SIGCONT);
    for (int64_t deadline = clock_steady() + PATIENCE_MS; file_lock_holder(lock, 0) == pid;
         clock_sleep(LOOK_MS))
        if (clock_steady() > deadline)
            return fail(err, ERROR_UNAVAILABLE,
                        "the agent (pid %d) does not stop; `kill -9` is safe", (int)pid);
    return 1;
}

static int stop(struct invocation *call, struct error *err)
{
    struct agent agent;
    int ran = daemon_open(call, &agent, err) < 0 ? -1 : daemon_end(call->arena, &agent, err);

    if (ran < 0)
        return -1;
    if (ran)
        log_line(
            "The agent has stopped. Its jobs go on, and it catches up when it is started again.");
    else
        log_line("The agent is not running on %s.", agent.greeting.host);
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
    struct texts tokens;
    struct agent agent;
    int lock = daemon_open(call, &agent, err);

    if (lock < 0 || submission_tokens(arena, &agent, &tokens, err) < 0)
        return -1;
    pid_t pid = file_lock_holder(lock, 0);
    struct status status = {
        pid != 0,
        pid ? pid : NONE,
        agent.greeting.host,
        agent.identity.cluster,
        agent.identity.server.url,
        last_line(arena, agent_path(arena, &agent, AGENT_LOG)),
        (int64_t)tokens.count,
        roster_hosts(arena, agent.dir),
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
    .run = daemon_start,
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
