#include "config/agent.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "berth/net/invite.h"
#include "berth/os/file.h"
#include "berth/os/private.h"
#include "berth/os/registry.h"
#include "scheduler/login.h"

#define RECORD struct identity
static const struct schema identity_schema =
    SCHEMA(RECORD_FIELD(server, credentials_schema), FIELD(cluster), FIELD(owner));
#undef RECORD

int agent_locate(struct arena *arena, const char *dir, struct agent *agent, struct error *err)
{
    const char *host = this_host(arena);

    *agent = (struct agent){ 0 };
    if (!dir && !getenv("HOME"))
        return fail(err, ERROR_USAGE, "HOME is not set, so give --dir");
    if (path_absolute(arena, text_or(dir, "~/.berth-agent"), &agent->dir, err) < 0)
        return -1;

    /* The same folder on the same host is the same instance, and takes its lease back at once. */
    const char *place =
        text_format(arena, "%s:%s", host, text_or(path_real(arena, agent->dir), agent->dir));

    agent->greeting =
        (struct greeting){ PROTOCOL_VERSION, digest_of(arena, bytes_of(place)), host };
    return 0;
}

const char *agent_path(struct arena *arena, const struct agent *agent, const char *name)
{
    return path_join(arena, agent->dir, name);
}

bool agent_has_attempt(struct arena *arena, const struct agent *agent, const char *token)
{
    return file_exists(path_join(arena, agent_path(arena, agent, AGENT_ATTEMPTS), token));
}

int agent_load_identity(struct arena *arena, struct agent *agent, struct error *err)
{
    const char *path = agent_path(arena, agent, "identity.json");
    const struct identity *identity = &agent->identity;

    if (!file_exists(path))
        return fail(
            err, ERROR_NOT_FOUND,
            "no agent has joined in %s; get an invite with `berth agent add CLUSTER`, then run "
            "`berth-agent join INVITE`",
            agent->dir);
    private_check_folder(agent->dir);
    private_repair(path);
    if (file_load(arena, path, &identity_schema, &agent->identity, err) < 0)
        return -1;
    if (!identity->server.url || !identity->server.token || !identity->cluster || !identity->owner)
        return fail(err, ERROR_INVALID, "%s is damaged; remove it and join again", path);
    return 0;
}

int agent_save_identity(struct arena *arena, const struct agent *agent, struct error *err)
{
    return file_save(arena, agent_path(arena, agent, "identity.json"), &identity_schema,
                     &agent->identity, err);
}

int agent_load_profile(struct arena *arena, struct agent *agent, struct error *err)
{
    const char *path = agent_path(arena, agent, "agent.yaml"), *yaml;
    struct profile *profile = &agent->profile;

    private_repair_writers(path);
    if (file_read_text(arena, path, 256 * KIB, &yaml, err) < 0)
        return -1;
    if (profile_read(arena, yaml, profile, err) < 0)
        return fail_within(err, "%s", path);

    if (profile->serves.count == 0 && agent->identity.owner)
        LIST_ADD(arena, profile->serves, agent->identity.owner);
    if (scheduler_named(arena, profile->scheduler, &agent->scheduler, err) < 0)
        return -1;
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

const char *agent_rotate_log(struct arena *arena, const struct agent *agent)
{
    const char *log = agent_path(arena, agent, AGENT_LOG);
    struct stat status;

    if (stat(log, &status) == 0 && status.st_size > AGENT_LOG_SIZE)
        rename(log, text_format(arena, "%s.old", log));
    return log;
}

/* One for each host: locks are not to be trusted across NFS. The server's lease covers the rest. */
int agent_open_lock(struct arena *arena, const struct agent *agent, struct error *err)
{
    return file_open(arena, roster_file(arena, agent->dir, ROSTER_LOCK), O_RDWR | O_CREAT, 0600,
                     err);
}
