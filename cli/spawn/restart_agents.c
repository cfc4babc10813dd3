#include "spawn/restart_agents.h"

#include "berth/os/log.h"
#include "berth/os/process.h"
#include "berth/os/registry.h"

static void restart(struct arena *arena, const struct registry_entry *agent)
{
    struct process process = { TEXTS(agent->program, "revive", "--dir", agent->dir),
                               .folder = "/" };
    struct error err;

    if (process_start(arena, &process, &err) < 0)
        log_line("warning: your agent in %s has died, and cannot be started again: %s", agent->dir,
                 err.text);
    else
        log_line("note: your agent in %s had died, and is being started again; if this repeats, "
                 "see `berth doctor`",
                 agent->dir);
}

void restart_dead_agents(void)
{
    struct arena arena = { 0 };
    struct registry registry = is_within_job() ? (struct registry){ 0 } : registry_read(&arena);

    FOR_EACH (agent, registry)
        if (registry_has_died(&arena, agent->dir))
            restart(&arena, agent);
    arena_free(&arena);
}
