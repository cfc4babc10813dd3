#include "daemon/daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "berth/base/clock.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "berth/os/process.h"
#include "berth/os/registry.h"
#include "daemon/saved_env.h"
#include "profile/load.h"

#define START_STOP_TIMEOUT_MS (10 * SECOND_MS)
#define SETTLE_MS 300 /* lets the agent's second poll reach the server before `start` returns */
#define CHECK_EVERY_MS 10

int daemon_open(struct arena *arena, const char *dir, struct agent *agent, struct error *err)
{
    if (agent_locate(arena, dir, agent, err) < 0 || agent_load_identity(arena, agent, err) < 0)
        return -1;
    return agent_open_lock(arena, agent, err);
}

bool daemon_is_wanted(struct arena *arena, const struct agent *agent)
{
    return file_exists(registry_file(arena, agent->dir, REGISTRY_STARTED));
}

int daemon_set_wanted(struct arena *arena, const struct agent *agent, bool wanted,
                      struct error *err)
{
    const char *path = registry_file(arena, agent->dir, REGISTRY_STARTED);

    if (wanted)
        return MIN(file_open(arena, path, O_WRONLY | O_CREAT, 0600, err), 0);
    return unlink(path) < 0 && errno != ENOENT ? fail_errno(err, "cannot remove %s", path) : 0;
}

const char *daemon_last_log_message(struct arena *arena, const struct agent *agent)
{
    struct error ignored;
    const char *text = "";

    file_read_text(arena, agent_path(arena, agent, AGENT_LOG), 2 * LOG_FILE_SIZE, &text, &ignored);
    struct texts lines = text_words(arena, text, "\n");

    return lines.count > 0 ? log_message_of(arena, *LIST_LAST(lines)) : NULL;
}

/* Starts `berth-agent run`, and waits for its first poll, so that a refusal by the server is
 * reported to the user. Returns the pid. */
static pid_t launch(struct arena *arena, const struct agent *agent, int lock, struct texts flags,
                    struct error *err)
{
    struct process process = { .environment = process_environment(arena),
                               .log = agent_path(arena, agent, AGENT_LOG) };
    int status;

    texts_add_all(arena, &process.argv, TEXTS(process_self(arena), "run", "--dir", agent->dir));
    texts_add_all(arena, &process.argv, flags);
    pid_t pid = process_start(arena, &process, err);

    for (int64_t deadline = clock_steady() + START_STOP_TIMEOUT_MS;
         pid > 0 && clock_steady() < deadline; clock_sleep(CHECK_EVERY_MS)) {
        if (process_ended(pid, &status))
            return fail(err, ERROR_REFUSED, "the agent stopped at once: %s",
                        text_or(daemon_last_log_message(arena, agent), "it gave no reason"));
        if (file_lock_holder(lock, 0) == pid && file_lock_holder(lock, LOCK_FIRST_POLL_DONE))
            deadline = MIN(deadline, clock_steady() + SETTLE_MS);
    }
    return pid;
}

int daemon_start(struct arena *arena, const char *dir, struct error *err)
{
    struct agent agent;
    int lock = daemon_open(arena, dir, &agent, err);

    if (lock < 0 || agent_load_profile(arena, &agent, err) < 0)
        return -1;
    if (file_lock_holder(lock, 0)) {
        log_line("The agent is already running (pid %d).", (int)file_lock_holder(lock, 0));
        return 0;
    }
    saved_env_restore_proxy(arena, &agent);
    pid_t pid = launch(arena, &agent, lock, (struct texts){ 0 }, err);

    if (pid < 0)
        return -1;
    if (!is_within_job()) { /* a job's node and environment do not last */
        saved_env_save(arena, &agent);
        if (daemon_set_wanted(arena, &agent, true, err) < 0)
            log_line("warning: `berth` will not revive this agent: %s", err->text);
    }
    log_line("The agent for %s is running (pid %d). Its log is %s.", agent.identity.cluster,
             (int)pid, agent_path(arena, &agent, AGENT_LOG));
    return 0;
}

int daemon_revive(struct arena *arena, const char *dir, struct error *err)
{
    struct agent agent;
    int lock = daemon_open(arena, dir, &agent, err);

    if (lock < 0 || !registry_has_died(arena, agent.dir))
        return MIN(lock, 0);
    if (saved_env_restore(arena, &agent, err) < 0)
        return -1;
    return MIN(launch(arena, &agent, lock, TEXTS("--if-started"), err), 0);
}

int daemon_end(struct arena *arena, const struct agent *agent, struct error *err)
{
    int lock = agent_open_lock(arena, agent, err);

    if (lock < 0 || daemon_set_wanted(arena, agent, false, err) < 0)
        return -1;
    pid_t pid = file_lock_holder(lock, 0);

    if (pid <= 0)
        return 0;
    kill(pid, SIGTERM);
    kill(pid, SIGCONT);
    for (int64_t deadline = clock_steady() + START_STOP_TIMEOUT_MS;
         file_lock_holder(lock, 0) == pid; clock_sleep(CHECK_EVERY_MS))
        if (clock_steady() > deadline)
            return fail(err, ERROR_UNAVAILABLE,
                        "the agent (pid %d) does not stop; `kill -9` is safe", (int)pid);
    return 1;
}
