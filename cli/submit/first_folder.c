#include "submit/first_folder.h"

#include <stdlib.h>
#include <string.h>

#include "berth/os/file.h"

/* The rest of PATH below FOLDER, with its slash; or NULL. */
static const char *below(const char *folder, const char *path)
{
    const char *rest = folder && path ? text_after(path, folder) : NULL;

    return rest && (!*rest || *rest == '/') ? rest : NULL;
}

/* PBS starts a script in $HOME, so scripts often begin with `cd project`. If the first cd leads to
 * the folder that the job is sent from, it becomes `cd "$PBS_O_WORKDIR"`, which leads to the
 * copy. */
static void redirect_cd(struct arena *arena, struct spec *spec)
{
    const char *own = below(path_real(arena, text_or(getenv("HOME"), "")), path_real(arena, "."));
    struct texts lines = text_split(arena, spec->script.data, '\n');

    FOR_EACH (line, lines) {
        const char *command = *line + strspn(*line, BLANKS), *target = text_after(command, "cd ");

        if (!target)
            continue;
        target += strspn(target, BLANKS);
        target = text_or(text_after(target, "./"), target);
        const char *rest = own && *own ? text_after(target, own + 1) : NULL;

        if (rest && strchr("/;&|" BLANKS, *rest)) {
            *line = text_format(arena, "%.*scd \"$PBS_O_WORKDIR\"%s", (int)(command - *line), *line,
                                rest);
            spec->script = bytes_of(texts_join(arena, lines, "\n"));
        }
        return;
    }
}

int first_folder_resolve(struct arena *arena, const struct scan *scan, struct spec *spec,
                         struct error *err)
{
    const char *folder = spec->script_options.folder;

    if (!folder && scheduler_is_pbs(spec->script_options.dialect))
        redirect_cd(arena, spec);
    if (!folder)
        return 0;
    const char *real = path_real(arena, folder), *inside = below(scan->root, real);

    if (inside) {
        struct spec file = { .start = scan->start,
                             .script_path = text_format(arena, "%s/x", inside) };

        spec->script_options.folder = path_parent(arena, spec_script_from_start(arena, &file));
        return 0;
    }
    if (*folder == '/' || (!real && path_stays_inside(folder) && policy_takes_files(&spec->policy)))
        return 0;
    return fail(
        err, ERROR_REFUSED,
        "its header has it start in %s, which %s; name the folder on the cluster with --chdir",
        folder, real ? "lies outside the files that travel" : "is not here");
}
