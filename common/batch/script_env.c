#include "script_env.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "variables.h"

#define MOST_PATHS 30 /* the most paths that are tested to choose where a script starts */

/* A shell word for the job's number in the names of its output files. */
static const char *file_id(const struct batch *batch)
{
    return batch->spec->script_options.berth_ids ? batch->job_id : JOB_NUMBER_WORD;
}

static const char *padded(struct arena *arena, const char *word, int width)
{
    return width ? text_format(arena, "$(printf %%0%dd \"%s\")", MIN(width, 10), word) : word;
}

/* The shell word for "%LETTER" in a file name of sbatch, or NULL if it stays as it is. */
static const char *placeholder(struct arena *arena, const struct batch *batch, char letter,
                               int width)
{
    const char *name = texts_join(arena, text_split(arena, batch->spec->name, '/'), "_");

    switch (letter) {
    case 'j':
    case 'J':
        return padded(arena, file_id(batch), width);
    case 'A':
        return padded(arena,
                      batch->series ? format_integer(arena, array_number(batch->group))
                                    : file_id(batch),
                      width);
    case 'a':
        return padded(arena, text_or(array_index_word(arena, batch), "0"),
                      batch->series ? width : 0);
    case 'n':
    case 't':
        return "0";
    case 's':
        return "batch";
    case 'x':
        return batch_quote(arena, name);
    case 'u':
        return "${USER-}";
    case 'N':
        return "${SLURMD_NODENAME:-${HOSTNAME%%.*}}";
    default:
        return letter == '%' ? "%" : NULL;
    }
}

static void write_pattern(struct buf *script, const char *setting, const struct batch *batch,
                          const char *pattern)
{
    struct arena *arena = script->arena;

    buf_printf(script, "%s=", setting);
    while (*pattern) {
        size_t digits = strspn(pattern + 1, DIGITS), plain = 1 + strcspn(pattern + 1, "%");
        const char *word = *pattern != '%' || digits > 2
                               ? NULL
                               : placeholder(arena, batch, pattern[1 + digits],
                                             digits ? (int)strtol(pattern + 1, NULL, 10) : 0);

        buf_printf(script, "%s",
                   text_or(word, batch_quote(arena, arena_copy(arena, pattern, plain))));
        pattern += word ? digits + 2 : plain;
    }
    buf_printf(script, "\n");
}

/* sbatch takes the paths of these files as relative to --chdir, and qsub as relative to where it
 * was run. */
static const char *from_start(struct arena *arena, const struct script_options *script_options,
                              const char *pattern)
{
    if (*pattern == '/' || !script_options->folder || scheduler_is_pbs(script_options->dialect))
        return pattern;
    return text_format(arena, "%s/%s",
                       texts_join(arena, text_split(arena, script_options->folder, '%'), "%%"),
                       pattern);
}

static void write_streams(struct buf *script, const struct batch *batch)
{
    const struct script_options *script_options = &batch->spec->script_options;

    if (script_options->output || script_options->error) {
        write_pattern(script, "name", batch, "%x");
        write_pattern(script, "file_id", batch,
                      script_options->berth_ids && batch->series ? "%A.%a" : "%j");
    }
    if (script_options->appends)
        buf_printf(script, "appends=1\n");
    if (script_options->output)
        write_pattern(script, "output", batch,
                      from_start(script->arena, script_options, script_options->output));
    if (script_options->error)
        write_pattern(script, "errors", batch,
                      from_start(script->arena, script_options, script_options->error));
    if (script_options->input)
        write_pattern(script, "input", batch,
                      from_start(script->arena, script_options, script_options->input));
}

static bool is_relative_path(const char *word)
{
    return text_made_of(word, LETTERS DIGITS "_.+-/") && !strchr("/-", *word)
           && !text_made_of(word, "./");
}

/* Returns the paths in a script that show which folder it expects to start in. If its first `cd` is
 * to a relative path, the result is that path alone, or its first part if it has a variable.
 * Otherwise the result is the words that look like relative paths, up to the first `cd`. */
static struct texts relative_paths(struct arena *arena, const char *script)
{
    struct texts lines = text_words(arena, script, "\n"), paths = { 0 };

    FOR_EACH (line, lines) {
        struct texts words = text_words(arena, text_until(arena, *line, "#"), "\"'=;&|<>()" BLANKS);

        FOR_EACH (word, words) {
            bool is_command = word == words.items && !strchr(*word, '/');

            if (word > words.items && text_equal(word[-1], "cd")) {
                const char *literal = text_until(arena, *word, "$");
                const char *target =
                    strchr(*word, '$') ? text_until(arena, strchr(literal, '/') ? literal : "", "/")
                                       : literal;

                if (!is_relative_path(target))
                    return paths;
                paths.count = 0;
                LIST_ADD(arena, paths, target);
                return paths;
            }
            if (!is_command && is_relative_path(*word) && paths.count < MOST_PATHS
                && !texts_have(TEXTS("echo", "mkdir", "module"), words.items[0]))
                texts_add_once(arena, &paths, *word);
        }
    }
    return paths;
}

/* PBS starts a script in $HOME. Berth starts a PBS script there only if it names a path that exists
 * in $HOME, and no path that exists in the job's folder. Any other script starts in the job's
 * folder, so that its results come back. */
const char *batch_enter(struct arena *arena, const struct spec *spec)
{
    const char *folder =
        spec->script_options.folder ? text_quote(arena, spec->script_options.folder) : NULL;

    if (folder)
        return text_format(arena, "%scd -P -- %s",
                           *spec->script_options.folder == '/' || spec->chdir
                               ? ""
                               : text_format(arena, "mkdir -p -- %s && ", folder),
                           folder);
    if (!scheduler_is_pbs(spec->script_options.dialect) || !spec->script.data)
        return "";
    struct texts paths =
        relative_paths(arena, arena_copy(arena, spec->script.data, spec->script.size));

    return paths.count == 0
               ? ""
               : text_format(arena, "if { [ -e ~/%s ]; } && ! { [ -e %s ]; }; then cd; fi",
                             texts_join(arena, paths, " ] || [ -e ~/"),
                             texts_join(arena, paths, " ] || [ -e "));
}

/* A single job without a script needs no stand-ins: the scheduler's own commands work for it. */
struct texts batch_stand_ins(struct arena *arena, const struct batch *batch)
{
    const struct spec *spec = batch->spec;
    struct texts names = { 0 };

    if (!spec->script.data && !tasks_make_group(&spec->tasks))
        return names;
    if (texts_have(TEXTS(spec->script_options.dialect, batch->scheduler), "slurm"))
        texts_add_all(arena, &names, TEXTS("scontrol", "scancel"));
    if (batch->series && text_equal(batch->scheduler, "slurm"))
        texts_add_all(arena, &names, TEXTS("squeue", "sbatch"));
    if (scheduler_is_pbs(spec->script_options.dialect) || scheduler_is_pbs(batch->scheduler))
        LIST_ADD(arena, names, "qdel");
    return names;
}

static void write_stand_in_settings(struct buf *script, const struct batch *batch)
{
    struct arena *arena = script->arena;
    const struct spec *spec = batch->spec;

    buf_printf(script, "job_name=%s script=%s requeues=%d\n",
               batch_quote(arena, text_or(spec->name, "")),
               batch_quote(arena, spec->script.data ? spec_script_from_start(arena, spec) : ""),
               !lines_find(&spec->needs.lines, "--no-requeue"));
    if (batch->series)
        buf_printf(script, "array=%" PRId64 " index=%s\n", array_number(batch->group),
                   array_index_word(arena, batch));
}

void script_env_write(struct buf *script, const struct batch *batch)
{
    const char *enter = batch_enter(script->arena, batch->spec);

    write_streams(script, batch);
    if (*enter)
        buf_printf(script, "enter=%s\n", batch_quote(script->arena, enter));
    if (scheduler_is_pbs(batch->spec->script_options.dialect))
        buf_printf(script, "needs_scratch=1\n");
    if (batch_stand_ins(script->arena, batch).count > 0)
        write_stand_in_settings(script, batch);
}
