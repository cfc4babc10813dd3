#include "daemon/saved_env.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "berth/os/file.h"
#include "berth/os/log.h"
#include "berth/os/registry.h"
#include "scheduler/command.h"

#define SAVED "environment.json"

struct saved {
    struct texts variables; /* NAME=VALUE */
    int64_t umask;
};

#define RECORD struct saved
static const struct schema saved_schema = SCHEMA(FIELD(variables), FIELD(umask));
#undef RECORD

static int load(struct arena *arena, const struct agent *agent, struct saved *saved,
                struct error *err)
{
    return file_load(arena, agent_path(arena, agent, SAVED), &saved_schema, saved, err);
}

void saved_env_save(struct arena *arena, const struct agent *agent)
{
    struct saved saved = { scheduler_environment(arena, &(struct profile){ 0 }), umask(077) };
    struct error err;

    umask((mode_t)saved.umask);
    texts_add_all(arena, &saved.variables,
                  process_variables(arena, TEXTS(PROXY_VARIABLES, "no_proxy", "NO_PROXY",
                                                 "SSL_CERT_FILE", "TMPDIR")));
    if (file_save(arena, agent_path(arena, agent, SAVED), &saved_schema, &saved, &err) < 0
        || registry_add(arena, &(struct registry_entry){ agent->dir, process_self(arena) }, &err)
               < 0)
        log_line("warning: `berth` will not be able to revive this agent: %s", err.text);
}

/* Sets each of the VARIABLES that is not set yet. If NAMES is not empty, only those named. */
static void set_variables(struct arena *arena, struct texts variables, struct texts names)
{
    FOR_EACH (variable, variables) {
        const char *name = text_until(arena, *variable, "="), *value = strchr(*variable, '=');

        if (value && (names.count == 0 || texts_have(names, name)))
            setenv(name, value + 1, false);
    }
}

int saved_env_restore(struct arena *arena, const struct agent *agent, struct error *err)
{
    struct saved saved;

    if (load(arena, agent, &saved, err) < 0)
        return fail(err, err->kind, "%s; `berth-agent start` saves the environment anew",
                    err->text);
    clearenv();
    set_variables(arena, saved.variables, (struct texts){ 0 });
    if (getenv("TMPDIR") && !file_exists(getenv("TMPDIR"))) /* it was another login's or host's */
        unsetenv("TMPDIR");
    umask((mode_t)saved.umask);
    return 0;
}

void saved_env_restore_proxy(struct arena *arena, const struct agent *agent)
{
    struct error ignored; /* then there is no saved proxy */
    struct saved saved;

    if (load(arena, agent, &saved, &ignored) < 0)
        return;
    set_variables(arena, saved.variables, TEXTS("SSL_CERT_FILE"));
    if (process_variables(arena, TEXTS(PROXY_VARIABLES)).count == 0)
        set_variables(arena, saved.variables, TEXTS(PROXY_VARIABLES, "no_proxy", "NO_PROXY"));
}
