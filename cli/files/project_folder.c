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

/* Whether every account may make files in FOLDER, as in /tmp. */
static bool is_public_folder(const char *folder)
{
    struct stat status;

    return stat(folder, &status) == 0 && status.st_mode & S_IWOTH && status.st_mode & S_ISVTX;
}

static bool has_foreign_owner(const struct stat *file, const struct stat *folder)
{
    return file->st_uid != geteuid() && file->st_uid != folder->st_uid;
}

/* Why the project's file at PATH may not be used, or NULL. An account that owns the folder HERE, or
 * can write in it, controls a job's code anyway. No other account may control the job's options.
 * ENTRY is the lstat() of PATH, which may be a link. */
static const char *why_not_trusted(const char *path, const struct stat *entry, const char *here)
{
    struct stat file, folder;

    if (stat(path, &file) < 0 || !S_ISREG(file.st_mode) || stat(here, &folder) < 0)
        return "it is not a plain file";
    if (has_foreign_owner(entry, &folder) || has_foreign_owner(&file, &folder))
        return "it belongs to another account; to use it, replace it with a copy of your own";
    if (file.st_mode & S_IWOTH && (folder.st_mode & (S_IWOTH | S_ISVTX)) != S_IWOTH)
        return "any account can change it; to use it, run `chmod o-w` on it";
    return NULL;
}

/* Looks for the project's file in FOLDER, and returns whether the search ends there. */
static bool look_in(struct arena *arena, const char *folder, const char *here,
                    struct project_folder *found)
{
    struct texts names = PROJECT_FILES;
    struct stat entry;

    FOR_EACH (name, names) {
        const char *path = path_join(arena, folder, *name);

        if (lstat(path, &entry) < 0)
            continue;
        if (is_home_or_root(arena, folder) || is_public_folder(folder)) {
            LIST_ADD(
                arena, found->warnings,
                text_format(arena, "%s is ignored: it belongs in a project's own folder", path));
            continue;
        }
        const char *problem = why_not_trusted(path, &entry, here);

        found->refusal = problem ? text_format(arena, "%s: %s", path, problem) : NULL;
        found->path = problem ? NULL : folder;
        found->file = *name;
        return true;
    }
    return is_home_or_root(arena, folder) || file_exists(path_join(arena, folder, ".git"));
}

struct project_folder project_folder_of(struct arena *arena, const char *here)
{
    struct project_folder found = { 0 };

    for (const char *folder = here; folder && !look_in(arena, folder, here, &found);)
        folder = path_parent(arena, folder);
    return found;
}
