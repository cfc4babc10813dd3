#include "submit/inherit.h"

#include <stdlib.h>
#include <string.h>

bool variable_may_travel(const char *name)
{
    struct texts families = TEXTS("BASH", "BERTH_", "SLURM", "SBATCH_", "PBS_", "SGE_", "SSH_");

    FOR_EACH (family, families)
        if (text_after(name, *family))
            return false;
    return text_made_of(name, LETTERS DIGITS "_") && !strchr(DIGITS, *name)
           && !texts_have(TEXTS("_", "CUDA_VISIBLE_DEVICES", "EUID", "GPU_DEVICE_ORDINAL",
                                "HIP_VISIBLE_DEVICES", "HOSTNAME", "OLDPWD", "PPID", "PWD",
                                "ROCR_VISIBLE_DEVICES", "SHELLOPTS", "SHLVL", "TMPDIR", "UID"),
                          name);
}

static bool is_of_this_machine(const char *name)
{
    static const char *const parts[] = { "PATH",  "CONDA",  "MAMBA", "MODULE", "LMOD",
                                         "XDG_",  "LC_",    "LD_",   "EBROOT", "SCRATCH",
                                         "_HOME", "_proxy", "_PROXY" };
    struct texts names =
        TEXTS("HOME", "USER", "LOGNAME", "SHELL", "LANG", "TERM", "DISPLAY", "HOST", "TZ", "TMP",
              "TEMP", "WORK", "STORE", "PROJECT", "VIRTUAL_ENV", "CUDA_ROOT");
    bool is_own_path = strstr(name, "_PATH") && !strstr(name, "LIBRARY") && !strstr(name, "INCLUDE")
                       && !strstr(name, "CUDA"); /* such as DATA_PATH */

    return texts_have(names, name) || (!is_own_path && text_has_any(name, parts, COUNT(parts)));
}

/* Adds each variable that is set here and appears as "$NAME" or "${NAME" outside a comment line. */
static void add_names_read(struct arena *arena, const char *script, struct texts *names)
{
    struct texts lines = text_words(arena, script, "\n");

    FOR_EACH (line, lines) {
        for (const char *at = *line;
             (*line)[strspn(*line, BLANKS)] != '#' && (at = strchr(at, '$'));) {
            at += 1 + (at[1] == '{');
            const char *name = arena_copy(arena, at, strspn(at, LETTERS DIGITS "_"));

            if (*name && getenv(name))
                texts_add_once(arena, names, name);
        }
    }
}

struct texts inherit_variables(struct arena *arena, const struct header *header, const char *script,
                               bool all)
{
    struct texts names = { 0 }, set = { 0 }, variables = { 0 };

    texts_add_all(arena, &names, header->control.inherited);
    if (all)
        add_names_read(arena, script, &names);
    FOR_EACH (variable, header->variables)
        LIST_ADD(arena, set, text_until(arena, *variable, "="));
    FOR_EACH (name, names)
        if (getenv(*name) && variable_may_travel(*name) && !is_of_this_machine(*name)
            && !texts_have(set, *name))
            LIST_ADD(arena, variables, text_format(arena, "%s=%s", *name, getenv(*name)));
    return variables;
}
