#include "files/project_folder.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "berth/os/file.h"

bool is_home_or_root(struct arena *arena, const char *folder)
{
    const char *home = path_real(arena, getenv("HOME"));

    return text_equal(folder, "/") || text_equal(folder, home);
}

/* As /tmp is. */
static bool is_for_everyone(const char *folder)
{
    struct stat status;

    return stat(folder, &status) == 0 && status.st_mode & S_IWOTH && status.st_mode & S_ISVTX;
}

static bool is_a_strangers(const struct stat *file, const struct stat *folder)
{
    return file->st_uid != geteuid() && file->st_uid != folder->st_uid;
}

/* Whoever owns the folder HERE, or can change what is in it, chooses a job's code anyway. Nobody
 * else may choose its options. ENTRY is PATH itself, which may be a link. */
static const char *why_not_trusted(const char *path, const struct stat *entry, const char *here)
{
    struct stat file, folder;

    if (stat(path, &file) < 0 || !S_ISREG(file.st_mode) || stat(here, &folder) < 0)
        return "it is not a plain file";
    if (is_a_strangers(entry, &folder) || is_a_strangers(&file, &folder))
        return "it belongs to another account; to use it, replace it with a copy of your own";
    if (file.st_mode & S_IWOTH && (folder.st_mode & (S_IWOTH | S_ISVTX)) != S_IWOTH)
        return "any account can change it; to use it, run `chmod o-w` on it";
    return NULL;
}

/* The name of the project's file in FOLDER, or NULL if FOLDER has none that may be used. */
static const char *file_in(struct arena *arena, const char *folder, const char *here,
                           struct texts *warnings)
{
    struct texts names = PROJECT_FILES;
    struct stat entry;

    FOR_EACH (name, names) {
        const char *path = path_join(arena, folder, *name);

        if (lstat(path, &entry) < 0)
            continue;
        const char *problem = is_home_or_root(arena, folder) || is_for_everyone(folder)
                                  ? "it belongs in a project's own folder"
                                  : why_not_trusted(path, &entry, here);

        if (!problem)
            return *name;
        LIST_ADD(arena, *warnings, text_format(arena, "%s is ignored: %s", path, problem));
    }
    return NULL;
}

struct project_folder project_folder_of(struct arena *arena, const char *here)
{
    struct project_folder found = { 0 };

    for (const char *folder = here; folder; folder = path_parent(arena, folder)) {
        found.file = file_in(arena, folder, here, &found.warnings);
        found.path = found.file ? folder : NULL;
        if (found.file || is_home_or_root(arena, folder)
            || file_exists(path_join(arena, folder, ".git")))
            break;
    }
    return found;
}
