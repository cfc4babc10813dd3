/* Finds a project's file, and decides whether to trust it. project_yaml.c reads its text. */
#include "submit/project.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "berth/base/limits.h"
#include "berth/files/build.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "files/git.h"
#include "files/scan.h"
#include "submit/project_yaml.h"

/* Whoever owns the current folder, HERE, or can write to it, chooses the job's code anyway. Nobody
 * else may choose its options. */
static const char *why_not_trusted(const struct stat *entry, const struct stat *file,
                                   const struct stat *here)
{
    if ((entry->st_uid != geteuid() && entry->st_uid != here->st_uid)
        || (file->st_uid != geteuid() && file->st_uid != here->st_uid))
        return "it belongs to another account; to use it, replace it with a copy of your own";
    if (file->st_mode & S_IWOTH && (!(here->st_mode & S_IWOTH) || here->st_mode & S_ISVTX))
        return "any account can change it; to use it, run `chmod o-w` on it";
    return S_ISREG(file->st_mode) ? NULL : "it is not a plain file";
}

/* The name of the project's file in FOLDER, or NULL if FOLDER has none that may be used. */
static const char *file_in(struct arena *arena, const char *folder)
{
    struct texts names = PROJECT_FILES;
    struct stat entry, file, here;

    FOR_EACH (name, names) {
        const char *path = path_join(arena, folder, *name);

        if (lstat(path, &entry) < 0 || stat(".", &here) < 0)
            continue;
        const char *problem = stat(path, &file) < 0 ? "it is a link that leads nowhere"
                              : is_home_or_root(arena, folder)
                                  ? "it belongs in a project's own folder"
                                  : why_not_trusted(&entry, &file, &here);

        if (!problem)
            return *name;
        log_line("warning: %s is ignored: %s", path, problem);
    }
    return NULL;
}

/* Looks in the current folder and in those above it, up to the top of a git work tree or the home
 * folder. BELOW gets the folders that lead from the project's folder down to the current one. */
static const char *find_file(struct arena *arena, struct texts *below)
{
    const char *here = path_real(arena, "."), *up = "";

    for (const char *folder = here; folder; folder = path_parent(arena, folder)) {
        const char *name = file_in(arena, folder);

        if (name) {
            *below = text_words(arena, here + strlen(folder), "/");
            return path_join(arena, up, name);
        }
        if (is_home_or_root(arena, folder) || file_exists(path_join(arena, folder, ".git")))
            break;
        up = path_join(arena, up, "..");
    }
    return NULL;
}

/* The file that `env` names is sent to the clusters, so a cloned repository must not name one of
 * the user's other files. An image often lies elsewhere, and no private file is named like one. */
static int check_env_stays(struct arena *arena, const struct project *project, struct error *err)
{
    const struct project_option *env = project_option(project->options, "env");
    const char *value = env ? env->values.items[0] : "";
    const char *real = env_names_a_file(value) ? path_real(arena, value) : NULL;

    if (!real || text_equal(strrchr(real, '.'), ".sif"))
        return 0;
    const char *folder = path_real(arena, path_parent(arena, project->path));
    const char *top = git_top(arena, folder);

    if (path_below(top && !is_home_or_root(arena, top) ? top : folder, real))
        return 0;
    return fail(err, ERROR_INVALID,
                "line %zu: env: %s lies outside the project; copy it in, or name it with --env",
                env->line, real);
}

/* Adds the keys of $BERTH_NO_DEFAULT, which serves the commands that take no options of Berth's. */
static int list_switched_off(struct arena *arena, struct texts *keys, struct error *err)
{
    texts_add_all(arena, keys, text_words(arena, text_or(getenv("BERTH_NO_DEFAULT"), ""), ", "));
    FOR_EACH (key, *keys)
        if (!text_equal(*key, "all") && !project_flag(arena, *key, err))
            return fail(err, ERROR_USAGE, "--no-default or $BERTH_NO_DEFAULT: %s", err->text);
    if (texts_have(*keys, "gpus")) /* each of these asks for a GPU by itself */
        texts_add_all(arena, keys, TEXTS("gpu", "gpu-mem"));
    return 0;
}

int project_load(const struct invocation *call, struct texts no_defaults, struct project *project,
                 struct error *err)
{
    struct arena *arena = call->arena;
    struct texts below;
    const char *yaml;

    *project = (struct project){ 0 };
    if (list_switched_off(arena, &no_defaults, err) < 0)
        return -1;
    project->path = texts_have(no_defaults, "all") ? NULL : find_file(arena, &below);
    if (!project->path)
        return 0;
    FOR_EACH (flag, call->flags)
        LIST_ADD(arena, project->typed, text_after(flag->name, "--"));
    if (file_read_text(arena, project->path, LIMIT_PROJECT_FILE, &yaml, err) < 0)
        return -1;
    if (project_yaml_read(arena, yaml, below, no_defaults, &project->options, err) < 0
        || check_env_stays(arena, project, err) < 0)
        return fail_within(err, "%s", project->path);
    return 0;
}
