/* A default never competes with the header. This file lists what the header and the command line
 * state, by the keys of berth.yaml, and drops the project's options with those keys. The options
 * that remain then count as typed. */
#include "submit/defaults.h"

#include <string.h>

#include "berth/base/patterns.h"
#include "berth/model/tasks.h"
#include "submit/inherit.h"
#include "submit/project_yaml.h"

/* What is stated can overrule other keys than its own. An offer, for one, is a partition of one
 * cluster with one kind of GPU. */
static const struct {
    const char *stated, *overruled;
} overrulings[] = {
    { "gpu", "gpu-mem offer" },   { "gpu-mem", "gpu offer" },
    { "offer", "gpu gpu-mem" },   { "no GPUs", "gpu gpu-mem offer" },
    { "cluster", "offer" },       { "here", "cluster offer" },
    { "partition", "offer" },     { "named nodes", "nodes offer" },
    { "whole nodes", "cpus" },    { "pack", "nodes" },
    { "one task", "array pack" }, { "tasks in order", "pack" },
};

static bool has_line(const struct header *header, enum line_kind kind)
{
    FOR_EACH (line, header->lines.list)
        if (line->kind == kind)
            return true;
    return false;
}

static bool orders_tasks(const struct header *header)
{
    FOR_EACH (dependency, header->control.dependencies)
        if (dependency->condition == AFTER_EACH)
            return true;
    return header->array.tasks > 1 && text_equal(strchr(header->array.text, '%'), "%1");
}

/* Adds what a script's header states: keys, the names in `overrulings`, and the options of its
 * lines. The header is read a second time as if it had GPUs, since only then does it show their
 * kind, and what it asks for each. */
static int list_stated(struct arena *arena, const char *script, const struct typed_options *typed,
                       struct resources given, struct header *header, struct texts *stated,
                       struct error *err)
{
    const struct resources *total = &header->resources;
    const struct header_lines *lines = &header->lines;
    struct header with_gpus;

    given.gpu_models = (struct texts){ 0 };
    given.gpu_mem_gb = 0;
    if (header_read_with(arena, script, typed, &given, header, err) < 0)
        return -1;
    given.gpus = MAX(1, total->gpus);
    if (header_read_with(arena, script, typed, &given, &with_gpus, err) < 0)
        return -1;

    const struct resources *kind = &with_gpus.resources;
    bool is_one_bare_task = text_equal(lines->scheduler, "slurm") && kind->cpus == 1
                            && !has_line(&with_gpus, LINE_CPUS);
    const struct {
        const char *name;
        bool is_stated;
    } rows[] = {
        { "gpus",
          total->gpus > 0 || header->no_gpus || (lines->gpus_unsaid && header->site.queue) },
        { "no GPUs", total->gpus == 0 && header->no_gpus },
        { "gpu", kind->gpu_models.count > 0 },
        { "gpu-mem", kind->gpu_mem_gb > 0 },
        { "cpus", kind->cpus > 0 && !is_one_bare_task },
        { "mem", kind->mem_mib > 0 || lines->all_memory },
        { "nodes", lines_find(lines, "--nodes") || lines_find(lines, "-l nodes")
                       || lines_find(lines, "-l select") || total->nodes > 1 },
        { "named nodes", has_line(header, LINE_NODELIST) },
        { "whole nodes", total->whole_nodes },
        { "time", total->time_s > 0 || header->longest },
        { "cluster", header->control.names_clusters },
        { "partition", header->site.queue },
        { "qos", header->site.qos },
        { "account", header->site.account },
        { "name", header->name },
        { "array", header->array.tasks > 0 },
        { "tasks in order", orders_tasks(header) },
        { "signal", header->script_options.signal },
        { "notify", header->mail.events.count > 0 || header->mail.names_events },
    };

    for (size_t i = 0; i < COUNT(rows); i++)
        if (rows[i].is_stated)
            LIST_ADD(arena, *stated, rows[i].name);
    FOR_EACH (line, with_gpus.lines.list)
        LIST_ADD(arena, *stated, line->option);
    return 0;
}

/* What the header and the command line say of a job. */
struct statement {
    struct header header;
    struct texts stated;    /* as list_stated() names it */
    struct texts variables; /* their names */
};

static int read_statement(struct arena *arena, const struct job_source *source,
                          const struct spec *given, struct statement *said, struct error *err)
{
    const struct header *header = &said->header;

    if (list_stated(arena, source->script, source->typed, given->resources, &said->header,
                    &said->stated, err)
        < 0)
        return -1;
    texts_add_all(arena, &said->stated, source->project->typed);
    if (given->resources.gpus == 0)
        LIST_ADD(arena, said->stated, "no GPUs");
    if (names_an_index(given))
        LIST_ADD(arena, said->stated, "one task");

    const struct texts lists[] = {
        given->variables,
        given->secrets,
        given->tasks.sweeps,
        header->variables,
        inherit_variables(arena, header, source->script,
                          source->typed && header->control.inherits_all),
    };

    for (size_t i = 0; i < COUNT(lists); i++)
        FOR_EACH (variable, lists[i])
            LIST_ADD(arena, said->variables, text_until(arena, *variable, "="));
    return 0;
}

/* The variables of `set` are overruled one by one, and not as a list. */
static bool is_overruled(struct arena *arena, const struct statement *said, const char *key)
{
    for (size_t i = 0; i < COUNT(overrulings); i++)
        if (texts_have(said->stated, overrulings[i].stated)
            && texts_have(text_words(arena, overrulings[i].overruled, " "), key))
            return true;
    return texts_have(said->stated, key) && !text_equal(key, "set");
}

/* Whether an `option`, CLUSTER:TEXT, sets something that the job states itself. The scheduler would
 * read the option last, and obey it. */
static bool restates(struct arena *arena, const struct statement *said, const char *option)
{
    const char *line = text_format(
        arena, "%s %s\n", scheduler_is_pbs(said->header.lines.scheduler) ? "#PBS" : "#SBATCH",
        strchr(option, ':') + 1);
    struct texts stated = { 0 };
    struct error ignored; /* the option is for another kind of scheduler */

    list_stated(arena, line, NULL, job_defaults.spec.resources, &(struct header){ 0 }, &stated,
                &ignored);
    FOR_EACH (name, stated)
        if (texts_have(said->stated, *name))
            return true;
    return false;
}

static struct texts values_left(struct arena *arena, const struct statement *said,
                                const struct project_option *option)
{
    bool are_variables = texts_have(TEXTS("set", "sweep"), option->key);
    struct texts left = { 0 };

    FOR_EACH (value, option->values)
        if (!(are_variables && texts_have(said->variables, text_until(arena, *value, "=")))
            && !(text_equal(option->key, "option") && restates(arena, said, *value)))
            LIST_ADD(arena, left, *value);
    return left;
}

/* An install needs none of what the project's jobs compute with. But it belongs in their
 * environment, unless that is one which Berth builds, and which nothing may change. */
static bool suits_an_install(const struct project_option *option)
{
    return texts_have(TEXTS("cluster", "project", "tag", "private", "set", "without"), option->key)
           || (text_equal(option->key, "env") && !env_names_a_file(option->values.items[0]));
}

static bool suits_a_shell(struct arena *arena, const struct project_option *option)
{
    struct flags flags = flags_of(arena, request_flags);

    FOR_EACH (flag, flags)
        if (text_equal(flag->name, option->flag->name))
            return !text_equal(option->key, "name");
    return text_equal(option->key, "fetch");
}

static bool suits(struct arena *arena, const struct spec *given,
                  const struct project_option *option)
{
    return given->needs.prepare        ? suits_an_install(option)
           : given->policy.interactive ? suits_a_shell(arena, option)
                                       : true;
}

static void drop(struct project_options *options, const char *key)
{
    struct project_option *option = project_option(*options, key);

    if (option)
        memmove(option, option + 1, (options->items + --options->count - option) * sizeof *option);
}

/* Each node needs a task, a CPU and, if the job has GPUs, one of those. So the project's counts
 * give way where they cannot be spread over the job's nodes. */
static void fit_counts(struct project_options taken, const struct header *header,
                       struct resources *asked)
{
    const struct resources *total = &header->resources;
    const struct bases *bases = &header->lines.bases;
    const int64_t limits[] = { bases->gpus == IN_ALL ? total->gpus : 0,
                               bases->tasks == IN_ALL ? total->tasks : 0,
                               bases->cpus == IN_ALL ? total->cpus : 0 };

    for (size_t i = 0; project_option(taken, "nodes") && i < COUNT(limits); i++)
        asked->nodes = limits[i] > 0 ? MIN(asked->nodes, limits[i]) : asked->nodes;
    int64_t nodes = asked->nodes ? asked->nodes : total->nodes;

    if (project_option(taken, "gpus") && asked->gpus > 0)
        asked->gpus = MAX(asked->gpus, nodes);
    if (project_option(taken, "cpus"))
        asked->cpus = MAX(asked->cpus, nodes);
}

int defaults_apply(struct arena *arena, const struct job_source *source,
                   struct job_settings *settings, struct project *taken, struct error *err)
{
    struct spec *spec = &settings->spec;
    struct statement said = { 0 };

    *taken = (struct project){ source->project->path };
    if (source->project->options.count == 0)
        return 0;
    if (read_statement(arena, source, spec, &said, err) < 0)
        return -1;
    FOR_EACH (option, source->project->options) {
        struct project_option left = *option;

        if (!suits(arena, spec, option) || is_overruled(arena, &said, option->key))
            continue;
        left.values = values_left(arena, &said, option);
        if (project_option_set(arena, &left, settings, err) < 0)
            return -1;
        if (left.values.count > 0)
            LIST_ADD(arena, taken->options, left);
    }
    if (project_option(taken->options, "pack")
        && (said.header.resources.nodes > 1
            || !(tasks_make_group(&spec->tasks) || said.header.array.tasks))) {
        drop(&taken->options, "pack");
        spec->tasks.pack = 0;
    }
    fit_counts(taken->options, &said.header, &spec->resources);
    return 0;
}

void defaults_fit_fetch(struct arena *arena, struct draft *draft)
{
    struct project_option *fetch = project_option(draft->project.options, "fetch");
    struct texts inside = { 0 };

    if (!fetch)
        return;
    FOR_EACH (pattern, fetch->values)
        if (pattern_from_start(arena, draft->spec.start, *pattern))
            LIST_ADD(arena, inside, *pattern);
    draft->spec.fetch = fetch->values = inside;
    draft->spec.fetch_is_default = inside.count > 0;
}

struct texts defaults_describe(struct arena *arena, const struct project *project)
{
    struct texts words = { 0 };

    FOR_EACH (option, project->options) {
        FOR_EACH (value, option->values) {
            const char *shown = text_equal(option->key, "set")
                                    ? text_format(arena, "%s=...", text_until(arena, *value, "="))
                                    : text_quote(arena, *value);

            LIST_ADD(arena, words,
                     option->flag->value ? text_format(arena, "%s %s", option->flag->name, shown)
                                         : option->flag->name);
        }
    }
    return words;
}
