#include "profile/load.h"

#include "berth/os/file.h"
#include "berth/os/private.h"
#include "profile/discovery.h"
#include "profile/read.h"
#include "profile/write.h"
#include "scheduler/backends/backends.h"
#include "scheduler/backends/login.h"

/* Rewrites a profile that release 0.1.0 wrote. A file that cannot be replaced is migrated in memory
 * each time that it is read. */
static const char *migrate_profile(struct arena *arena, const char *path, const char *yaml)
{
    const char *migrated = profile_migrate(arena, yaml);
    struct error ignored;

    if (migrated != yaml)
        file_replace(arena, text_or(path_real(arena, path), path), bytes_of(migrated), 0600,
                     &ignored);
    return migrated;
}

/* An offer that the profile marks as having network is used in place of the login node. */
static void add_login_offer(struct arena *arena, struct profile *profile)
{
    FOR_EACH (offer, profile->offers)
        if (offer->prepare != PREPARES_NOT)
            return;
    if (text_equal(profile->prepare, "login") && profile->offers.count > 0)
        LIST_ADD(arena, profile->offers,
                 { LOGIN_OFFER, .default_time_s = LIMIT_BUILD_S, .prepare = PREPARES_ON_LOGIN });
}

int agent_load_profile(struct arena *arena, struct agent *agent, struct error *err)
{
    const char *path = agent_path(arena, agent, AGENT_PROFILE), *yaml;
    struct profile *profile = &agent->profile;

    private_repair_writers(path);
    agent->profile_version = agent_profile_version(arena, agent);
    if (agent_claim_dir(arena, agent, err) < 0
        || file_read_text(arena, path, 256 * KIB, &yaml, err) < 0)
        return -1;
    agent->profile_text = yaml = migrate_profile(arena, path, yaml);
    if (profile_read(arena, yaml, profile, err) < 0 || discovery_apply(arena, agent, yaml, err) < 0)
        return fail_within(err, "%s", path);

    if (profile->serves.count == 0 && agent->identity.owner)
        LIST_ADD(arena, profile->serves, agent->identity.owner);
    if (scheduler_named(arena, profile->scheduler, &agent->scheduler, err) < 0)
        return -1;
    add_login_offer(arena, profile);
    FOR_EACH (offer, profile->offers)
        if (offer->prepare == PREPARES_ON_LOGIN && agent->scheduler != &local_scheduler)
            agent->scheduler = &scheduler_with_login;
    return 0;
}

int agent_load(struct arena *arena, const char *dir, struct agent *agent, struct error *err)
{
    if (agent_locate(arena, dir, agent, err) < 0 || agent_load_identity(arena, agent, err) < 0)
        return -1;
    return agent_load_profile(arena, agent, err);
}
