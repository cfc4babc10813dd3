#include "setup/install.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "berth/os/file.h"
#include "berth/os/log.h"
#include "berth/os/process.h"
#include "berth/os/registry.h"
#include "daemon/programs.h"
#include "setup/folders.h"

/* Running and queued jobs may still need the programs from before an upgrade. */
#define FORMER_LINK PROGRAMS_LINK ".old"

/* Programs that came so lately may be for a `berth connect` that is under way. */
#define FRESH_S 3600

static const char *own_programs(struct arena *arena)
{
    return path_parent(arena, path_parent(arena, process_self(arena)));
}

int install_link(struct arena *arena, const struct agent *agent, struct error *err)
{
    const char *link = agent_path(arena, agent, PROGRAMS_LINK), *former = path_real(arena, link);

    if (former && !text_equal(former, own_programs(arena))
        && link_replace(arena, agent_path(arena, agent, FORMER_LINK), former, err) < 0)
        return -1;
    if (link_replace(arena, link, own_programs(arena), err) < 0)
        return -1;
    if (registry_add(arena, &(struct registry_entry){ agent->dir, process_self(arena) }, err) < 0)
        log_line("warning: `berth` will not be able to revive this agent: %s", err->text);
    return 0;
}

/* Whether PATH is free, or a link that install_commands() made. */
static bool is_replaceable(struct arena *arena, const char *path)
{
    char *target = arena_alloc(arena, PATH_MAX);

    if (readlink(path, target, PATH_MAX - 1) < 0)
        return !file_exists(path);
    return strstr(target, "/" PROGRAMS_LINK "/bin/") != NULL;
}

static int link_commands(struct arena *arena, const struct agent *agent, const char *folder,
                         struct error *err)
{
    static const struct {
        const char *name, *program;
    } links[] = { { "berth", "berth" },
                  { "berth-cancel", "berth" },
                  { "berth-agent", "berth-agent" } };
    const char *bin = agent_path(arena, agent, PROGRAMS_LINK "/bin");

    if (folder_make(arena, folder, 0700, err) < 0)
        return -1;
    for (size_t i = 0; i < COUNT(links); i++) {
        const char *path = path_join(arena, folder, links[i].name);

        if (is_replaceable(arena, path)
            && link_replace(arena, path, path_join(arena, bin, links[i].program), err) < 0)
            return -1;
    }
    return 0;
}

void install_commands(struct arena *arena, const struct agent *agent)
{
    const char *folder = path_join(arena, getenv("HOME"), ".local/bin");
    const char *own = path_join(arena, own_programs(arena), "bin/berth");
    struct error err;

    if (link_commands(arena, agent, folder, &err) < 0)
        log_line("warning: %s", err.text);
    if (!text_equal(path_real(arena, file_find_program(arena, "berth")), own))
        log_line("note: to use this `berth` there, put %s first on your PATH.",
                 text_equal(path_real(arena, path_join(arena, folder, "berth")), own)
                     ? "~/.local/bin"
                     : agent_path(arena, agent, PROGRAMS_LINK "/bin"));
}

static bool is_fresh(const char *path)
{
    struct stat status;

    return stat(path, &status) < 0 || status.st_mtime > clock_now() / SECOND_MS - FRESH_S;
}

void install_tidy(struct arena *arena)
{
    const char *store = path_parent(arena, own_programs(arena));
    struct texts links = TEXTS(PROGRAMS_LINK, FORMER_LINK), used = { 0 }, names = { 0 };
    struct agents agents = folders_list(arena);
    struct error ignored; /* the next `berth connect` tries again */

    /* `setup` may have been run by hand, from a folder whose neighbours are not Berth's. */
    if (!text_equal(store, path_real(arena, path_join(arena, getenv("HOME"), PROGRAMS_STORE))))
        return;
    LIST_ADD(arena, used, own_programs(arena));
    FOR_EACH (agent, agents)
        FOR_EACH (link, links)
            LIST_ADD(arena, used, text_or(path_real(arena, agent_path(arena, agent, *link)), ""));
    folder_list(arena, store, &names, &ignored);
    FOR_EACH (name, names) {
        const char *path = path_join(arena, store, *name);

        if (!texts_have(used, path) && !is_fresh(path))
            folder_remove(path, &ignored);
    }
}
