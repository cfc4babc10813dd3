/* Only a job could prove what compute nodes see, and a job may wait for hours. So the choice goes
 * by the kind of file system. A home folder is taken to be seen everywhere. */
#include "setup/work_dir.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "berth/os/file.h"
#include "berth/os/private.h"
#include "berth/os/process.h"
#include "profile/load.h"
#include "profile/read.h"

/* The f_type that statfs() gives. FUSE is left out: it may as well be one node's own. */
static const uint32_t cluster_file_systems[] = {
    0x00006969, /* NFS, which VAST and Isilon use too */
    0x0bd00bd0, /* Lustre */
    0x47504653, /* GPFS */
    0x19830326, /* BeeGFS */
    0x00c36400, /* CephFS */
    0xaad7aaea, /* PanFS */
    0x18031977, /* WekaFS */
};

static bool is_on_the_network(const char *path)
{
    struct statfs status;

    if (statfs(path, &status) < 0)
        return false;
    for (size_t i = 0; i < COUNT(cluster_file_systems); i++)
        if ((uint32_t)status.f_type == cluster_file_systems[i])
            return true;
    return false;
}

static bool is_beside_home(const char *path)
{
    struct stat home, other;

    return stat(text_or(getenv("HOME"), ""), &home) == 0 && stat(path, &other) == 0
           && home.st_dev == other.st_dev;
}

/* The site's spaces for jobs that compute nodes see, the best first. A small cluster's head node
 * exports a disk of its own, so a space on the home folder's disk counts if the site names it. */
static struct texts shared_spaces(struct arena *arena)
{
    struct texts variables = TEXTS("SCRATCH", "PSCRATCH", "WORK"), spaces = { 0 };
    const char *user = text_or(process_account(arena), "?");
    struct texts usual =
        TEXTS(path_join(arena, text_or(getenv("HOME"), ""), "scratch"),
              path_join(arena, "/scratch", user), path_join(arena, "/scratch/users", user),
              path_join(arena, "/work", user));

    FOR_EACH (variable, variables) {
        const char *path = text_or(getenv(*variable), "");

        if (is_on_the_network(path) || is_beside_home(path))
            LIST_ADD(arena, spaces, path);
    }
    FOR_EACH (path, usual)
        if (is_on_the_network(*path))
            LIST_ADD(arena, spaces, *path);
    return spaces;
}

static bool is_usable(struct arena *arena, const char *path, struct agents others)
{
    struct error ignored; /* the next space is tried */
    const char *parsed;

    FOR_EACH (other, others) {
        struct agent loaded = *other;

        if (agent_load_profile(arena, &loaded, &ignored) == 0
            && text_equal(loaded.profile.work_dir, path))
            return false;
    }
    return access(path_parent(arena, path), W_OK | X_OK) == 0
           && parse_work_dir(arena, path, &parsed, &ignored) == 0
           && private_require_owner(path, &ignored) == 0
           && private_require_parents(arena, path, &ignored) == 0;
}

const char *work_dir_choose(struct arena *arena, const struct agent *agent, const char *cluster,
                            struct agents others)
{
    struct texts spaces = shared_spaces(arena);

    FOR_EACH (space, spaces) {
        const char *path = path_join(arena, *space, text_format(arena, "berth-%s", cluster));

        if (is_usable(arena, path, others))
            return path;
    }
    return agent_path(arena, agent, "work");
}
