/* A script reads the variables of the scheduler that it was written for, wherever it runs. Each
 * add_ function below covers one family of variables: the job's identity, its array, its sizes, and
 * those that Slurm sets for an option. A value is a shell word, which the wrapper expands on the
 * node. enum set_when says whether a variable is set, and whether the real scheduler's value
 * wins. */
#include "variables.h"

#include <inttypes.h>
#include <string.h>

const char *array_index_word(struct arena *arena, const struct batch *batch)
{
    struct texts names = TEXTS("SLURM_ARRAY_TASK_ID=", "PBS_ARRAYID=", "PBS_ARRAY_INDEX=");
    const char *index =
        batch->series ? format_integer(arena, series_task_id(batch->series, batch->task_index))
                      : NULL;

    FOR_EACH (variable, batch->spec->variables)
        FOR_EACH (name, names)
            index = text_or(text_after(*variable, *name), index);
    return index ? batch_quote(arena, index) : NULL;
}

static bool mentions(const char *text, const char *name)
{
    for (const char *at = text; (at = strstr(at, name)); at++)
        if (strspn(at + strlen(name), LETTERS DIGITS "_") == 0
            && (at == text || !strchr(LETTERS DIGITS "_", at[-1])))
            return true;
    return false;
}

static bool belongs_to(const char *name, const char *scheduler)
{
    return text_after(name, "SLURM_") ? text_equal(scheduler, "slurm")
                                      : scheduler_is_pbs(scheduler);
}

/* Whether NAME is a variable of a scheduler that the script was not written for, and the script
 * tests whether NAME is set. That is how scripts find out where they run, so Berth must not set
 * NAME. */
static bool is_tested_for(struct arena *arena, const char *text, const char *name,
                          const char *dialect)
{
    struct texts forms = TEXTS("-n \"$", "-z \"$", "-n \"${", "-z \"${", "-n $", "-z $", "-v ");

    FOR_EACH (form, forms)
        if (!belongs_to(name, dialect) && strstr(text, text_format(arena, "%s%s", *form, name)))
            return true;
    return false;
}

struct variable_writer {
    struct buf *script;
    const struct batch *batch;
    const char *text;      /* of the script and the command */
    const char *dialect;   /* the scheduler that the script was written for */
    const char *scheduler; /* the scheduler that runs the job */
    struct texts *words;
};

/* When Berth sets a variable. Whichever of these applies, a variable that the script mentions is
 * set too, unless is_tested_for() is true of it. */
enum set_when {
    /* Set if it is a variable of the scheduler that the script was written for, or of the scheduler
     * that runs the job. Any value that a scheduler sets would be wrong, so Berth's value wins. */
    SET_OVERRIDING,
    /* Set if it is a variable of the scheduler that the script was written for. If the job runs on
     * that same scheduler, the scheduler's value wins. */
    SET_FOR_OWN_DIALECT,
    /* Set only if the script mentions it. Some of these variables would make Open MPI believe that
     * it runs under their scheduler, and the others are rarely used. */
    SET_IF_MENTIONED,
};

static bool is_wanted(const struct variable_writer *self, const char *name, enum set_when when)
{
    return (when == SET_OVERRIDING && belongs_to(name, self->scheduler))
           || (when != SET_IF_MENTIONED && belongs_to(name, self->dialect))
           || (mentions(self->text, name)
               && !is_tested_for(self->script->arena, self->text, name, self->dialect));
}

/* Sets each variable in NAMES, a list with spaces between, to the shell word WORD. If WORD is NULL,
 * sets nothing. */
static void add_variable(const struct variable_writer *self, const char *names, enum set_when when,
                         const char *word)
{
    struct arena *arena = self->script->arena;
    struct texts each = text_words(arena, word ? names : "", " ");

    FOR_EACH (name, each) {
        bool scheduler_wins =
            when != SET_OVERRIDING && belongs_to(*name, self->scheduler)
            && (!scheduler_is_pbs(self->scheduler) || text_equal(self->dialect, self->scheduler));

        if (is_wanted(self, *name, when))
            LIST_ADD(arena, *self->words,
                     scheduler_wins ? text_format(arena, "%s=\"${%s:-%s}\"", *name, *name, word)
                                    : text_format(arena, "%s=%s", *name, word));
    }
}

static void add_count_variable(const struct variable_writer *self, const char *names,
                               enum set_when when, int64_t count)
{
    add_variable(self, names, when, format_integer(self->script->arena, count));
}

/* In $PBS_NODEFILE, PBS Pro lists a node once for each task, and TORQUE once for each core. */
static void add_node_file(const struct variable_writer *self, const struct dialect *dialect)
{
    const struct shape *shape = self->batch->shape;
    int64_t lines = text_equal(self->dialect, "torque") ? shape_cpus(shape) : shape->tasks;

    if (!is_wanted(self, "PBS_NODEFILE", SET_FOR_OWN_DIALECT)
        || (scheduler_is_pbs(self->dialect) && text_equal(self->dialect, self->scheduler)))
        return;
    buf_printf(self->script, "hosts=$folder/hosts." JOB_NUMBER_WORD "\n");
    buf_printf(self->script, "%s | awk '{ for (i = 0; i < %" PRId64 "; i++) print }' >\"$hosts\"\n",
               dialect->hosts, MAX(1, lines / shape->nodes));
    LIST_ADD(self->script->arena, *self->words, "PBS_NODEFILE=\"$hosts\"");
}

static void add_identity(const struct variable_writer *self)
{
    struct arena *arena = self->script->arena;
    const struct batch *batch = self->batch;

    /* The subfolder that the job starts in may not have been built yet. */
    add_variable(self, "PBS_O_WORKDIR SLURM_SUBMIT_DIR", SET_OVERRIDING,
                 batch->spec->start ? "\"$(cd \"$folder/work\" && pwd -P)/$start\""
                                    : "\"$(cd \"$folder/work\" && pwd -P)\"");
    add_variable(self, "PBS_JOBNAME SLURM_JOB_NAME", SET_OVERRIDING,
                 batch->spec->name ? batch_quote(arena, batch->spec->name) : NULL);
    add_variable(self, "PBS_JOBID", SET_FOR_OWN_DIALECT, "\"" JOB_ID_WORD "\"");
    add_variable(self, "SLURM_JOB_ID", SET_FOR_OWN_DIALECT, "\"" JOB_NUMBER_WORD "\"");
    add_variable(self, "SLURM_JOBID", SET_IF_MENTIONED, "\"" JOB_NUMBER_WORD "\"");
    add_variable(self, "PBS_O_HOME", SET_FOR_OWN_DIALECT, "\"$HOME\"");
    add_variable(self, "PBS_O_LOGNAME", SET_FOR_OWN_DIALECT, "\"${USER:-$(id -un)}\"");
    add_variable(self, "PBS_QUEUE PBS_O_QUEUE SLURM_JOB_PARTITION", SET_FOR_OWN_DIALECT,
                 batch->offer->partition);
    if (batch->resumptions > 0)
        add_variable(self, "SLURM_RESTART_COUNT", SET_OVERRIDING,
                     text_format(arena, "$((restarts + %" PRId64 "))", batch->resumptions));
}

/* All the tasks of an array get the same array job id, whichever clusters they run on. */
static void add_array(const struct variable_writer *self)
{
    struct arena *arena = self->script->arena;
    const struct batch *batch = self->batch;
    struct indices array = batch->series ? batch->series->array : (struct indices){ 0 };
    const char *index = array_index_word(arena, batch);

    if (array.count == 0) {
        add_variable(self, "SLURM_ARRAY_TASK_ID PBS_ARRAYID PBS_ARRAY_INDEX", SET_IF_MENTIONED,
                     index);
        if (index || !text_equal(self->dialect, "slurm"))
            add_variable(self, "SLURM_ARRAY_JOB_ID PBS_ARRAY_ID", SET_IF_MENTIONED,
                         batch->series ? format_integer(arena, array_number(batch->group))
                                       : "\"" JOB_NUMBER_WORD "\"");
        return;
    }
    const struct {
        const char *name;
        int64_t value;
    } values[] = {
        { "SLURM_ARRAY_JOB_ID", array_number(batch->group) },
        { "PBS_ARRAY_ID", array_number(batch->group) },
        { "SLURM_ARRAY_TASK_ID", series_task_id(batch->series, batch->task_index) },
        { "PBS_ARRAYID", series_task_id(batch->series, batch->task_index) },
        { "PBS_ARRAY_INDEX", series_task_id(batch->series, batch->task_index) },
        { "SLURM_ARRAY_TASK_COUNT", (int64_t)array.count },
        { "SLURM_ARRAY_TASK_MIN", array.items[0] },
        { "SLURM_ARRAY_TASK_MAX", *LIST_LAST(array) },
        { "SLURM_ARRAY_TASK_STEP", array.count > 1 ? array.items[1] - array.items[0] : 1 },
    };

    for (size_t i = 0; i < COUNT(values); i++)
        LIST_ADD(arena, *self->words,
                 text_format(arena, "%s=%" PRId64, values[i].name, values[i].value));
}

/* Slurm sets each of these variables only for a job that has the matching option, and so does
 * Berth. If Berth added a GPU type to the script's option, Slurm's value would be "TYPE:COUNT", so
 * the script's bare count is put back. On Slurm the variables for CPUs and memory are left alone,
 * since srun would read them as options on top of the job's real options. */
static void add_by_option(const struct variable_writer *self)
{
    const struct batch *batch = self->batch;
    const struct shape *shape = batch->shape;
    const struct header_lines *lines = &batch->spec->needs.lines;
    int64_t mem_mib = batch->spec->resources.mem_mib;
    const struct {
        const char *option, *name;
        int64_t value;
    } values[] = {
        { "--gpus", "SLURM_GPUS", shape->gpus },
        { "--gpus-per-node", "SLURM_GPUS_PER_NODE", DIVIDE_UP(shape->gpus, shape->nodes) },
        { "--gpus-per-task", "SLURM_GPUS_PER_TASK",
          shape->gpus / (shape->tasks ? shape->tasks : shape->nodes) },
        { "--cpus-per-gpu", "SLURM_CPUS_PER_GPU", shape_cpus(shape) / MAX(1, shape->gpus) },
        { "--mem", "SLURM_MEM_PER_NODE", shape->mem_per_node_mib },
        { "--mem-per-cpu", "SLURM_MEM_PER_CPU", mem_mib / shape_cpus(shape) },
        { "--mem-per-gpu", "SLURM_MEM_PER_GPU", mem_mib / MAX(1, shape->gpus) },
    };

    for (size_t i = 0; i < COUNT(values); i++) {
        const struct header_line *line = lines_find(lines, values[i].option);

        if (!line || values[i].value <= 0)
            continue;
        if (line->kind == LINE_GPUS && lines_still_apply(batch, LINE_GPUS))
            add_variable(self, values[i].name, SET_OVERRIDING,
                         text_made_of(line->value, DIGITS) ? line->value : NULL);
        else if (line->kind == LINE_GPUS || !text_equal(self->scheduler, "slurm"))
            add_count_variable(self, values[i].name, SET_OVERRIDING, values[i].value);
    }
    if (lines_find(lines, "--cpus-per-task")
        || lines_are_outdated(lines, LINE_CPUS, &batch->spec->resources)
        || !text_equal(self->dialect, "slurm"))
        add_count_variable(self, "SLURM_CPUS_PER_TASK", SET_FOR_OWN_DIALECT,
                           MAX(1, shape->cpus_per_task));
}

static void add_sizes(const struct variable_writer *self)
{
    const struct shape *shape = self->batch->shape;
    int64_t cpus = shape_cpus(shape), node_cpus = cpus / shape->nodes;

    add_count_variable(self, "PBS_NUM_NODES PBS_NNODES", SET_FOR_OWN_DIALECT, shape->nodes);
    add_count_variable(self, "PBS_NP PBS_NCPUS", SET_FOR_OWN_DIALECT, cpus);
    add_count_variable(self, "PBS_NGPUS", SET_FOR_OWN_DIALECT, shape->gpus);
    add_count_variable(self, "PBS_NUM_PPN NCPUS SLURM_CPUS_ON_NODE", SET_FOR_OWN_DIALECT,
                       node_cpus);
    if (shape->gpus > 0 || !text_equal(self->dialect, "slurm"))
        add_count_variable(self, "SLURM_GPUS_ON_NODE", SET_FOR_OWN_DIALECT,
                           DIVIDE_UP(shape->gpus, shape->nodes));
    if (text_equal(self->dialect, "pbspro")) {
        const struct header_line *threads =
            lines_find(&self->batch->spec->needs.lines, ":ompthreads");

        add_variable(self, "OMP_NUM_THREADS", SET_FOR_OWN_DIALECT,
                     threads && threads->value ? batch_quote(self->script->arena, threads->value)
                                               : format_integer(self->script->arena, node_cpus));
    }
}

/* SLURM_NTASKS, SLURM_PROCID, SLURM_NODELIST and the like are never made up: frameworks take them
 * as a promise that srun has started their other processes. A script for PBS does not use srun, so
 * when it runs on Slurm, Slurm's counts of tasks are unset, unless the script mentions them or
 * srun. */
void variables_add(struct buf *script, const struct batch *batch, const struct dialect *dialect,
                   struct texts *words)
{
    struct arena *arena = script->arena;
    const struct spec *spec = batch->spec;
    const char *text = text_format(
        arena, "%s\n%s", (const char *)arena_copy(arena, spec->script.data, spec->script.size),
        texts_join(arena, spec->argv, "\n"));
    struct variable_writer self = {
        script, batch, text, spec->script_options.dialect, dialect->scheduler, words
    };

    add_identity(&self);
    add_node_file(&self, dialect);
    add_array(&self);
    add_sizes(&self);
    add_by_option(&self);
    if (scheduler_is_pbs(self.dialect) && text_equal(self.scheduler, "slurm")
        && !mentions(text, "srun") && !strstr(text, "SLURM_NTASKS")
        && !mentions(text, "SLURM_NPROCS"))
        texts_add_all(arena, words, TEXTS("SLURM_NTASKS", "SLURM_NPROCS", "SLURM_NTASKS_PER_NODE"));
}
