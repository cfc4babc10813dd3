#include "setup/start.h"

#include "berth/os/file.h"
#include "berth/os/log.h"
#include "berth/os/process.h"
#include "berth/os/registry.h"
#include "daemon/autostart.h"
#include "daemon/daemon.h"
#include "daemon/programs.h"
#include "daemon/service_job.h"

#define SOON_S 5
#define AFTER_LEASE_S 90 /* a dead copy's lease, and the longest pause between two polls */

/* Another host on which this very agent is online, or NULL. */
static const char *host_elsewhere(struct arena *arena, const struct start *start)
{
    const struct agent *agent = start->agent;

    FOR_EACH (host, start->online_hosts)
        if (!text_equal(*host, agent->sender.host)
            && file_exists(agent_path(arena, agent, text_format(arena, REGISTRY_LOCK "%s", *host))))
            return *host;
    return NULL;
}

/* OLD is the program that is running, or NULL if it has been deleted. */
static int restart(struct arena *arena, const struct agent *agent, const char *old,
                   struct error *err)
{
    struct error cause;

    if (daemon_end(arena, agent, err) < 0)
        return -1;
    if (daemon_start(arena, agent->dir, &cause) == 0)
        return 0;
    if (old && autostart_run(arena, TEXTS(old, "start", "--dir", agent->dir), NULL, err) == 0)
        return fail(err, cause.kind, "%s. The earlier programs run again", cause.text);
    return fail(err, cause.kind, "%s", cause.text);
}

/* A copy that something else keeps running follows the link to the programs, but that something
 * may know the agent only by a path from before `berth connect`. */
static int leave_to(struct arena *arena, const struct agent *agent, const char *keeper)
{
    log_line("The agent is run %s, and takes up these programs by itself.", keeper);
    if (!file_exists(agent_path(arena, agent, PROGRAMS_LINK)))
        log_line("note: if you set it up with `berth-agent autostart`, run that again.");
    return 0;
}

int start_agent(struct arena *arena, struct start *start, struct error *err)
{
    const struct agent *agent = start->agent;
    const char *elsewhere = host_elsewhere(arena, start);
    bool is_wanted = daemon_is_wanted(arena, agent);
    int lock = agent_open_lock(arena, agent, err);

    if (lock < 0)
        return -1;
    pid_t pid = file_lock_holder(lock, 0);
    const char *running =
        pid ? path_real(arena, text_format(arena, "/proc/%d/exe", (int)pid)) : NULL;

    /* A copy on another host may still have the lease. */
    start->online_within_s = registry_has_run_elsewhere(arena, agent->dir) ? AFTER_LEASE_S : SOON_S;
    if (pid && !is_wanted)
        return leave_to(arena, agent, "by systemd or in the foreground");
    if (!pid && service_job_exists(arena, agent)) {
        start->online_within_s = 0;
        return leave_to(arena, agent, "by a job");
    }
    if (!pid && elsewhere)
        return leave_to(arena, agent, text_format(arena, "on %s", elsewhere));
    start->wants_cron = !is_wanted || !file_exists(agent_path(arena, agent, PROGRAMS_LINK));
    if (!pid)
        return daemon_start(arena, agent->dir, err);
    if (!text_equal(running, process_self(arena))
        || !texts_have(start->online_hosts, agent->sender.host))
        return restart(arena, agent, running, err);
    log_line("The agent is running, and has these programs already.");
    return 0;
}

void start_from_cron(struct arena *arena, const struct agent *agent)
{
    struct texts argv = TEXTS(process_self(arena), "autostart", "cron", "--dir", agent->dir);
    struct error ignored; /* many sites have no cron for their users */

    if (autostart_run(arena, argv, NULL, &ignored) == 0)
        log_line("A line in your crontab on %s keeps the agent running.", agent->sender.host);
    else
        log_line("note: %s has no cron for you. After a reboot there, `berth connect` starts the "
                 "agent again; `berth-agent autostart` has other ways.",
                 agent->sender.host);
}
