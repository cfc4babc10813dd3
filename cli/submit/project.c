#include "submit/project.h"

#include <stdlib.h>
#include <string.h>

#include "berth/base/limits.h"
#include "berth/files/build.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "files/git.h"
#include "submit/project_yaml.h"

/* The file that `env` names is sent to the clusters, so a cloned repository must not name one of
 * the user's other files. */
static int check_env_stays(struct arena *arena, const char *folder, const struct project *project,
                           struct error *err)
{
    const struct project_option *env = project_option(project->options, "env");
    const char *path;

    if (!env || !env_names_a_file(env->values.items[0]))
        return 0;
    if (path_absolute(arena, env->values.items[0], &path, err) < 0)
        return -1;

    const char *real = path_real(arena, path);
    const char *top = git_top(arena, folder);

    if (!real || path_below(top && !is_home_or_root(arena, top) ? top : folder, real))
        return 0;
    return fail(err, ERROR_INVALID, "line %zu: env: %s lies outside the project; copy it in",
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
    const char *here = path_real(arena, "."), *yaml;

    *project = (struct project){ 0 };
    if (list_switched_off(arena, &no_defaults, err) < 0)
        return -1;
    if (texts_have(no_defaults, "all"))
        return 0;

    struct project_folder folder = project_folder_of(arena, here);

    FOR_EACH (warning, folder.warnings)
        log_line("warning: %s", *warning);
    if (folder.refusal) /* without it, the job could lack its data, or not be private */
        return fail(err, ERROR_REFUSED, "%s. BERTH_NO_DEFAULT=all submits without it",
                    folder.refusal);
    if (!folder.path)
        return 0;

    struct texts below = text_words(arena, here + strlen(folder.path), "/");

    project->path = path_above(arena, below.count, folder.file);
    FOR_EACH (flag, call->flags)
        LIST_ADD(arena, project->typed, text_after(flag->name, "--"));
    if (file_read_text(arena, project->path, LIMIT_PROJECT_FILE, &yaml, err) < 0)
        return -1;
    if (project_yaml_read(arena, yaml, below, no_defaults, &project->options, err) < 0
        || check_env_stays(arena, folder.path, project, err) < 0)
        return fail_within(err, "%s", project->path);
    return 0;
}
