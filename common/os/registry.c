#include "berth/os/registry.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "berth/base/crypto.h"
#include "berth/os/file.h"

/* Not under $XDG_STATE_HOME, which cron and a login shell may set differently. */
#define FOLDER "~/.local/state/berth/agents"

#define RECORD struct registry_entry
static const struct schema registry_entry_schema = SCHEMA(FIELD(dir), FIELD(program));
#undef RECORD

const char *registry_name(struct arena *arena, const char *dir)
{
    return text_format(arena, "agent-%.8s",
                       digest_of(arena, bytes_of(text_or(path_real(arena, dir), dir))));
}

static int find_folder(struct arena *arena, const char **folder, struct error *err)
{
    if (!*text_or(getenv("HOME"), ""))
        return fail(err, ERROR_NOT_FOUND, "HOME is not set");
    return path_absolute(arena, FOLDER, folder, err);
}

int registry_entry_path(struct arena *arena, const char *dir, const char **path, struct error *err)
{
    const char *folder;

    if (find_folder(arena, &folder, err) < 0)
        return -1;
    *path = path_join(arena, folder, registry_name(arena, dir));
    return 0;
}

int registry_add(struct arena *arena, const struct registry_entry *agent, struct error *err)
{
    const char *path;

    if (registry_entry_path(arena, agent->dir, &path, err) < 0
        || folder_make(arena, path_parent(arena, path), 0700, err) < 0)
        return -1;
    return file_save(arena, path, &registry_entry_schema, agent, err);
}

static bool is_only_mine(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && status.st_uid == geteuid()
           && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

struct registry registry_read(struct arena *arena)
{
    struct registry registry = { 0 };
    struct error ignored;
    struct texts names;
    const char *folder;

    if (find_folder(arena, &folder, &ignored) < 0
        || folder_list(arena, folder, &names, &ignored) < 0)
        return registry;
    FOR_EACH (name, names) {
        const char *path = path_join(arena, folder, *name);
        struct registry_entry agent;

        if (is_only_mine(path)
            && file_load(arena, path, &registry_entry_schema, &agent, &ignored) == 0 && agent.dir
            && agent.program)
            LIST_ADD(arena, registry, agent);
    }
    return registry;
}

struct texts registry_home_folders(struct arena *arena)
{
    const char *home = getenv("HOME"), *usual = path_base(USUAL_AGENT_FOLDER);
    struct texts names, folders = { 0 };
    struct error ignored; /* there is then no agent to be found */

    if (!home || folder_list(arena, home, &names, &ignored) < 0)
        return folders;
    FOR_EACH (name, names) {
        const char *rest = text_after(*name, usual);

        if (rest && (!*rest || *rest == '-'))
            LIST_ADD(arena, folders, path_join(arena, home, *name));
    }
    return folders;
}

struct texts registry_all_folders(struct arena *arena)
{
    struct texts folders = registry_home_folders(arena);
    struct registry registry = registry_read(arena);

    FOR_EACH (entry, registry)
        texts_add_once(arena, &folders, entry->dir);
    return folders;
}

const char *registry_file(struct arena *arena, const char *dir, const char *prefix)
{
    return text_format(arena, "%s/%s%s", dir, prefix, this_host(arena));
}

bool registry_has_run_here(struct arena *arena, const char *dir)
{
    return file_exists(registry_file(arena, dir, REGISTRY_LOCK));
}

bool registry_has_run_elsewhere(struct arena *arena, const char *dir)
{
    struct texts names = { 0 };
    struct error ignored; /* the folder may not exist */

    folder_list(arena, dir, &names, &ignored);
    FOR_EACH (name, names) {
        const char *host = text_after(*name, REGISTRY_LOCK);

        if (host && !text_equal(host, this_host(arena)))
            return true;
    }
    return false;
}

/* On a file system without locks nothing shows that an agent has died, so the answer is false. */
bool registry_has_died(struct arena *arena, const char *dir)
{
    struct flock lock = { .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_len = 1 };
    struct error err;

    if (!file_exists(registry_file(arena, dir, REGISTRY_STARTED)))
        return false;
    int fd = file_open(arena, registry_file(arena, dir, REGISTRY_LOCK), O_RDONLY, 0, &err);

    return fd < 0 ? err.kind == ERROR_NOT_FOUND
                  : fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type == F_UNLCK;
}

struct texts registry_hosts(struct arena *arena, const char *dir)
{
    struct texts names = { 0 }, hosts = { 0 };
    struct error ignored;

    folder_list(arena, dir, &names, &ignored);
    FOR_EACH (name, names)
        if (text_after(*name, REGISTRY_STARTED))
            LIST_ADD(arena, hosts, text_after(*name, REGISTRY_STARTED));
    return hosts;
}
