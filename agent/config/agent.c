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

#define RECORD struct identity
static const struct schema identity_schema =
    SCHEMA(RECORD_FIELD(server, credentials_schema), FIELD(cluster), FIELD(owner));
#undef RECORD

/* Where clusters share a home folder, the agent in the usual folder may be another cluster's. If
 * that agent has run only on other hosts, and exactly one agent has run here, that one is meant. */
static const char *default_folder(struct arena *arena)
{
    struct texts folders = registry_home_folders(arena), here = { 0 };
    const char *usual = path_join(arena, getenv("HOME"), path_base(USUAL_AGENT_FOLDER));

    FOR_EACH (folder, folders)
        if (registry_has_run_here(arena, *folder))
            LIST_ADD(arena, here, *folder);
    return here.count == 1 && registry_has_run_elsewhere(arena, usual) ? here.items[0]
                                                                       : USUAL_AGENT_FOLDER;
}

int agent_locate(struct arena *arena, const char *dir, struct agent *agent, struct error *err)
{
    const char *host = this_host(arena);

    *agent = (struct agent){ 0 };
    if (!dir && !getenv("HOME"))
        return fail(err, ERROR_USAGE, "HOME is not set, so give --dir");
    if (path_absolute(arena, dir ? dir : default_folder(arena), &agent->dir, err) < 0)
        return -1;

    /* The same folder on the same host is the same instance, and takes its lease back at once. */
    const char *location =
        text_format(arena, "%s:%s", host, text_or(path_real(arena, agent->dir), agent->dir));

    agent->sender =
        (struct agent_instance){ PROTOCOL_VERSION, digest_of(arena, bytes_of(location)), host };
    return 0;
}

const char *agent_path(struct arena *arena, const struct agent *agent, const char *name)
{
    return path_join(arena, agent->dir, name);
}

bool agent_has_attempt(struct arena *arena, const struct agent *agent, const char *attempt_id)
{
    struct error ignored; /* a failed check counts as "yes" */

    return file_check(path_join(arena, agent_path(arena, agent, AGENT_ATTEMPTS), attempt_id),
                      &ignored)
           != 0;
}

int agent_load_identity(struct arena *arena, struct agent *agent, struct error *err)
{
    const char *path = agent_path(arena, agent, AGENT_IDENTITY);
    const struct identity *identity = &agent->identity;

    if (!file_exists(path))
        return fail(
            err, ERROR_NOT_FOUND,
            "no agent has joined in %s; get an invite with `berth agent add CLUSTER`, then run "
            "`berth-agent join INVITE`",
            agent->dir);
    private_repair(path);
    if (file_load(arena, path, &identity_schema, &agent->identity, err) < 0)
        return -1;
    if (!identity->server.url || !identity->server.token || !identity->cluster || !identity->owner)
        return fail(err, ERROR_INVALID, "%s is damaged; remove it and join again", path);
    return 0;
}

int agent_save_identity(struct arena *arena, const struct agent *agent, struct error *err)
{
    return file_save(arena, agent_path(arena, agent, AGENT_IDENTITY), &identity_schema,
                     &agent->identity, err);
}

int agent_claim_folder(struct arena *arena, const char *path, struct error *err)
{
    if (private_require_owner(path, err) < 0 || private_close_folder(path, err) < 0)
        return -1;
    return private_require_parents(arena, path, err);
}

int agent_claim_dir(struct arena *arena, const struct agent *agent, struct error *err)
{
    struct texts names;

    if (agent_claim_folder(arena, agent->dir, err) < 0
        || folder_list(arena, agent->dir, &names, err) < 0)
        return -1;
    FOR_EACH (name, names) /* another account may have planted a file while it could write here */
        if (!text_after(*name, AGENT_LOG)
            && private_require_owner(agent_path(arena, agent, *name), err) < 0)
            return -1;
    return 0;
}

/* A work_dir that has more in it than Berth's own folders may be shared on purpose, so its mode is
 * left alone. A `data` folder may be one that the owner shared before Berth had data sets, so it is
 * claimed only when a copy is made in it. */
int agent_claim_work_dir(struct arena *arena, const struct agent *agent, struct error *err)
{
    const char *work_dir = agent->profile.work_dir;
    struct texts ours = TEXTS("gates", "jobs", "cache", "environments", "news", "shelf"), names;
    struct error ignored; /* the claims below fail if work_dir stays open to others */
    bool is_ours = folder_list(arena, work_dir, &names, &ignored) == 0;

    FOR_EACH (name, names)
        is_ours &= texts_have(ours, *name) || text_equal(*name, "data");
    if (is_ours && private_require_owner(work_dir, &ignored) == 0)
        private_close_folder(work_dir, &ignored);
    FOR_EACH (name, ours)
        if (agent_claim_folder(arena, path_join(arena, work_dir, *name), err) < 0)
            return fail_within(err, "work_dir");
    return 0;
}

const char *agent_profile_version(struct arena *arena, const struct agent *agent)
{
    struct texts names = TEXTS(AGENT_PROFILE, DISCOVERY_FILE, LEARNED_GPUS_FILE);
    struct buf text = { .arena = arena };

    FOR_EACH (name, names) {
        struct stat status = { 0 };

        stat(agent_path(arena, agent, *name), &status);
        buf_printf(&text, "%ju %jd %jd.%ld\n", (uintmax_t)status.st_ino, (intmax_t)status.st_size,
                   (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    }
    return digest_of(arena, buf_bytes(&text));
}

/* Each host has its own lock file, since locks are not reliable across NFS. The server's lease
 * keeps copies on different hosts apart. */
int agent_open_lock(struct arena *arena, const struct agent *agent, struct error *err)
{
    return file_open(arena, registry_file(arena, agent->dir, REGISTRY_LOCK), O_RDWR | O_CREAT, 0600,
                     err);
}

struct texts agent_private_folders(struct arena *arena, const struct agent *agent)
{
    const char *home = text_or(getenv("HOME"), "/"),
               *config = text_or(getenv("XDG_CONFIG_HOME"), "/");
    struct texts folders = TEXTS(agent->dir, path_join(arena, agent->profile.work_dir, "jobs"),
                                 path_join(arena, agent->profile.work_dir, "cache"),
                                 path_join(arena, agent->profile.work_dir, "data"),
                                 path_join(arena, agent->profile.work_dir, "environments"),
                                 path_join(arena, home, ".config/berth"),
                                 path_join(arena, config, "berth"), path_join(arena, home, ".ssh"));
    struct texts real = { 0 }, agents = registry_all_folders(arena);

    FOR_EACH (folder, folders)
        LIST_ADD(arena, real, path_real(arena, *folder));
    FOR_EACH (folder, agents)
        LIST_ADD(arena, real, path_real(arena, *folder));
    return real;
}
