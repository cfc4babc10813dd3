#include "foreign.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Shell words for the scheduler's id of the job, and for its number alone. */
#define ID "${submission%%:*}"
#define NUMBER "${submission%%[.:]*}"

static const char *task_index(struct arena *arena, const struct batch *batch)
{
    struct texts names = TEXTS("SLURM_ARRAY_TASK_ID=", "PBS_ARRAYID=", "PBS_ARRAY_INDEX=");
    const char *index =
        batch->series ? format_integer(arena, series_index(batch->series, batch->place)) : NULL;

    FOR_EACH (variable, batch->spec->variables)
        FOR_EACH (name, names)
            index = text_or(text_after(*variable, *name), index);
    return index ? batch_quote(arena, index) : NULL;
}

/* The tasks of an array share this, whichever clusters they run on. */
static const char *array_id(const struct batch *batch)
{
    return batch->series ? batch->group_id : NUMBER;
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
        return padded(arena, NUMBER, width);
    case 'A':
        return padded(arena, array_id(batch), width);
    case 'a':
        return padded(arena, text_or(task_index(arena, batch), "0"), batch->series ? width : 0);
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

void foreign_write_streams(struct buf *script, const struct batch *batch)
{
    const struct manner *manner = &batch->spec->manner;

    if (manner->output || manner->error)
        write_pattern(script, "name", batch, "%x");
    if (manner->appends)
        buf_printf(script, "appends=1\n");
    if (manner->output)
        write_pattern(script, "output", batch, manner->output);
    if (manner->error)
        write_pattern(script, "errors", batch, manner->error);
}

static bool mentions(const char *text, const char *name)
{
    for (const char *at = text; (at = strstr(at, name)); at++)
        if (strspn(at + strlen(name), LETTERS DIGITS "_") == 0
            && (at == text || !strchr(LETTERS DIGITS "_", at[-1])))
            return true;
    return false;
}

/* A script that asks whether a variable of another scheduler than its own is set wants the truth:
 * that is how it finds out where it runs. */
static bool is_a_test(struct arena *arena, const char *text, const char *name, const char *dialect)
{
    struct texts forms = TEXTS("-n \"$", "-z \"$", "-n \"${", "-z \"${", "-n $", "-z $", "-v ");

    if (dialect && text_equal(dialect, "slurm") == (text_after(name, "SLURM_") != NULL))
        return false;
    FOR_EACH (form, forms)
        if (strstr(text, text_format(arena, "%s%s", *form, name)))
            return true;
    return false;
}

/* PBS lists a node once for each task; TORQUE, for each core. */
static const char *write_node_file(struct buf *script, const struct batch *batch,
                                   const struct dialect *dialect)
{
    const struct shape *shape = batch->shape;
    int64_t lines =
        text_equal(batch->spec->manner.dialect, "torque") ? shape_cpus(shape) : shape->tasks;

    buf_printf(script, "hosts=$folder/hosts." NUMBER "\n");
    buf_printf(script, "%s | awk '{ for (i = 0; i < %" PRId64 "; i++) print }' >\"$hosts\"\n",
               dialect->hosts, MAX(1, lines / shape->nodes));
    return "\"$hosts\"";
}

/* Programs read these without the script naming them. */
static void add_array_variables(struct arena *arena, const struct batch *batch, struct texts *words)
{
    struct indices array = batch->series->array;
    const struct {
        const char *name;
        int64_t value;
    } figures[] = {
        { "SLURM_ARRAY_TASK_ID", series_index(batch->series, batch->place) },
        { "PBS_ARRAYID", series_index(batch->series, batch->place) },
        { "PBS_ARRAY_INDEX", series_index(batch->series, batch->place) },
        { "SLURM_ARRAY_TASK_COUNT", (int64_t)array.count },
        { "SLURM_ARRAY_TASK_MIN", array.items[0] },
        { "SLURM_ARRAY_TASK_MAX", *LIST_LAST(array) },
        { "SLURM_ARRAY_TASK_STEP", array.count > 1 ? array.items[1] - array.items[0] : 1 },
    };

    for (size_t i = 0; i < COUNT(figures); i++)
        LIST_ADD(arena, *words,
                 text_format(arena, "%s=%" PRId64, figures[i].name, figures[i].value));
}

/* SLURM_NTASKS, SLURM_PROCID, SLURM_NODELIST and their kin are never made up: frameworks take
 * them as a promise that srun has started their other processes. */
void foreign_add_variables(struct buf *script, const struct batch *batch,
                           const struct dialect *dialect, struct texts *words)
{
    struct arena *arena = script->arena;
    const struct spec *spec = batch->spec;
    const struct shape *shape = batch->shape;
    const char *text = text_format(
        arena, "%s\n%s", (const char *)arena_copy(arena, spec->script.data, spec->script.size),
        texts_join(arena, spec->argv, "\n"));
    const char *cpus_per_node = format_integer(arena, shape_cpus(shape) / shape->nodes);
    const struct {
        const char *names, *word;
        bool natives_win;
    } supplies[] = {
        { "PBS_O_WORKDIR SLURM_SUBMIT_DIR", spec->start
                                                ? "\"$(cd \"$folder/work/$start\" && pwd -P)\""
                                                : "\"$(cd \"$folder/work\" && pwd -P)\"" },
        { "PBS_JOBNAME SLURM_JOB_NAME", batch_quote(arena, text_or(spec->name, "")) },
        { "PBS_JOBID", "\"" ID "\"" },
        { "SLURM_JOB_ID SLURM_JOBID", "\"" NUMBER "\"" },
        { "SLURM_ARRAY_JOB_ID PBS_ARRAY_ID", text_format(arena, "\"%s\"", array_id(batch)) },
        { "SLURM_ARRAY_TASK_ID PBS_ARRAYID PBS_ARRAY_INDEX", task_index(arena, batch) },
        { "PBS_NODEFILE",
          mentions(text, "PBS_NODEFILE") ? write_node_file(script, batch, dialect) : NULL },
        { "PBS_O_HOME", "\"$HOME\"" },
        { "PBS_O_LOGNAME", "\"$(id -un)\"" },
        { "PBS_QUEUE PBS_O_QUEUE SLURM_JOB_PARTITION", batch->offer->partition },
        { "PBS_NUM_NODES", format_integer(arena, shape->nodes) },
        { "PBS_NP", format_integer(arena, shape_cpus(shape)) },
        { "PBS_NUM_PPN NCPUS", cpus_per_node },
        { "SLURM_CPUS_ON_NODE", cpus_per_node, true },
        { "SLURM_CPUS_PER_TASK", format_integer(arena, MAX(1, shape->cpus_per_task)), true },
        { "SLURM_GPUS_ON_NODE", format_integer(arena, DIVIDE_UP(shape->gpus, shape->nodes)), true },
    };

    for (size_t i = 0; i < COUNT(supplies); i++) {
        struct texts names = text_words(arena, supplies[i].names, " ");

        FOR_EACH (name, names)
            if (supplies[i].word && mentions(text, *name)
                && !is_a_test(arena, text, *name, spec->manner.dialect))
                LIST_ADD(
                    arena, *words,
                    supplies[i].natives_win
                        ? text_format(arena, "%s=\"${%s:-%s}\"", *name, *name, supplies[i].word)
                        : text_format(arena, "%s=%s", *name, supplies[i].word));
    }
    if (batch->series && batch->series->array.count > 0)
        add_array_variables(arena, batch, words);
}
