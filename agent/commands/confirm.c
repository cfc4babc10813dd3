/* `berth-agent confirm`: the agent's owner vouches for a new login of theirs. */
#include "berth/os/log.h"
#include "berth/wire/views.h"
#include "commands/commands.h"
#include "daemon/saved_env.h"

static int confirm(struct invocation *call, struct error *err)
{
    const struct dir_settings *settings = call->settings;
    struct arena *arena = call->arena;
    struct confirmation asked = { text_trim(arena, call->args.items[0]) };
    struct call post = { "POST", "/v1/agent/confirm",
                         record_to_json(arena, &confirmation_schema, &asked) };
    struct agent agent;

    if (agent_locate(arena, settings->dir, &agent, err) < 0
        || agent_load_identity(arena, &agent, err) < 0)
        return -1;
    saved_env_restore_proxy(arena, &agent);
    if (client_call(client_open(arena, agent.identity.server), arena, &post, err) < 0)
        return -1;
    log_line("Confirmed. That login can now do all that %s can.", agent.identity.owner);
    return 0;
}

static const struct flag flags[] = { DIR_FLAG, { 0 } };

const struct command confirm_command = {
    .name = "confirm",
    .arguments = "CODE",
    .summary = "Confirm that a new login is yours",
    .details = "`berth login` prints the code, after an admin's invite. Confirm only a login\n"
               "that you made yourself: it can then run jobs in all of your accounts.",
    .example = "berth-agent confirm 3f9a1c07be",
    .min_args = 1,
    .max_args = 1,
    .flags = flags,
    .settings_size = sizeof(struct dir_settings),
    .run = confirm,
};
