/* `berth-agent offers`: repeats the discovery, and prints the offers. */
#include <stdio.h>

#include "berth/os/log.h"
#include "commands/commands.h"
#include "profile/discovery.h"
#include "profile/load.h"
#include "profile/write.h"

static int offers(struct invocation *call, struct error *err)
{
    const struct dir_settings *settings = call->settings;
    struct arena *arena = call->arena;
    struct agent agent;

    if (agent_load(arena, settings->dir, &agent, err) < 0)
        return -1;
    int result = discovery_renew(arena, &agent, err);

    if (result < 0 && profile_awaits_offers(&agent.profile))
        return -1;
    if (result != 0)
        log_line("warning: they may be incomplete or old: %s", err->text);
    if (agent_load_profile(arena, &agent, err) < 0)
        return -1;
    fputs(profile_write_offers(arena, agent.profile.offers), stdout);
    return 0;
}

static const struct flag flags[] = { DIR_FLAG, { 0 } };

const struct command offers_command = {
    .name = "offers",
    .summary = "Show what it may ask the scheduler for, as of now",
    .details = "They are printed as a profile has them, with the profile's adjustments.",
    .example = "berth-agent offers",
    .flags = flags,
    .settings_size = sizeof(struct dir_settings),
    .run = offers,
};
