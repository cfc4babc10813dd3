/* Slurm's directives. A script that was written for Slurm keeps its own lines for a quantity, such
 * as CPUs or memory, as long as those lines match the placed shape. */
#include <inttypes.h>
#include <string.h>

#include "dialect.h"

#define LONGEST_LEAD_S 65535 /* of --signal */

PRINTF_LIKE(2) static void directive(struct buf *script, const char *format, ...)
{
    va_list args;

    buf_printf(script, "#SBATCH ");
    va_start(args, format);
    buf_vprintf(script, format, args);
    va_end(args);
    buf_printf(script, "\n");
}

/* The job's options so far. sbatch keeps only the last of a repeated option, so add() joins the
 * values of options such as --gres and --constraint. */
struct options {
    struct arena *arena;
    struct line_list list;
};

static const char *both_constraints(struct arena *arena, const char *first, const char *second)
{
    struct texts both = { 0 };

    for (const char *const *each = (const char *[]){ first, second, NULL }; *each; each++)
        LIST_ADD(arena, both,
                 strchr(*each, '|') && !strpbrk(*each, "[(") ? text_format(arena, "(%s)", *each)
                                                             : *each);
    return texts_join(arena, both, "&");
}

static void add(struct options *options, const char *option, const char *value)
{
    struct arena *arena = options->arena;

    FOR_EACH (line, options->list) {
        if (!value || !line->value || !text_equal(line->option, option)
            || !texts_have(TEXTS("--gres", "--exclude", "--constraint", "--tres-per-task"), option))
            continue;
        if (!text_equal(line->value, value))
            line->value = text_equal(option, "--constraint")
                              ? both_constraints(arena, line->value, value)
                              : text_format(arena, "%s,%s", line->value, value);
        return;
    }
    LIST_ADD(arena, options->list, { .option = option, value });
}

static void add_count(struct options *options, const char *option, int64_t count)
{
    if (count)
        add(options, option, format_integer(options->arena, count));
}

/* The GPU type to put before a count: "a40:", or "" for a job that may get any kind of node.
 * IS_NAMED says that the script's own line names a type. */
static const char *gpu_type(struct arena *arena, const struct batch *batch, bool is_named)
{
    const struct site_options *site_options = &batch->shape->site_options;
    bool is_needed = site_options->any_of.count == 0
                     || (site_options->any_of.count == 1
                         && (is_named || site_options->gpu_form != GPUS_AS_WRITTEN));

    return is_needed && batch->offer->gres ? text_format(arena, "%s:", batch->offer->gres) : "";
}

/* The value of a line such as --gpus=a100:2 or --gres=gpu:a100, with this site's word
 * for the type. */
static const char *with_own_type(struct arena *arena, const struct batch *batch,
                                 const struct header_line *line)
{
    bool is_gres = text_equal(line->option, "--gres");
    struct texts parts = text_split(arena, line->value, ':');
    bool has_count = text_made_of(*LIST_LAST(parts), DIGITS);
    bool has_type = parts.count > (size_t)is_gres + has_count;
    const char *type = gpu_type(arena, batch, has_type);

    if ((is_gres && !text_equal(parts.items[0], "gpu")) || (!has_type && !*type))
        return line->value;
    return text_format(arena, "%s%s%s", is_gres ? "gpu:" : "", type,
                       has_count ? *LIST_LAST(parts) : "1");
}

/* Adds the script's own lines of that KIND. Returns false, having added nothing, if they must be
 * translated. */
static bool add_own(struct options *options, const struct batch *batch, enum line_kind kind)
{
    if (!lines_still_apply(batch, kind))
        return false;
    FOR_EACH (line, batch->spec->needs.lines.list)
        if (line->kind == kind && (batch->shape->gpus > 0 || !strstr(line->option, "-per-gpu")))
            add(options, line->option,
                kind == LINE_GPUS ? with_own_type(options->arena, batch, line) : line->value);
    return true;
}

/* --gres is the form that most sites take. It counts GPUs per node and binds none to a task, so
 * --gpu-bind stands in for the script's --gpus-per-task. */
static void add_gpus(struct options *options, const struct batch *batch)
{
    struct arena *arena = options->arena;
    const struct shape *shape = batch->shape;
    const struct header_lines *lines = &batch->spec->needs.lines;
    const char *type = gpu_type(arena, batch, false);

    if (shape->gpus % shape->nodes != 0)
        add(options, "--gpus", text_format(arena, "%s%" PRId64, type, shape->gpus));
    else if (shape->site_options.gpu_form == GPUS_BY_COUNT)
        add(options, shape->nodes > 1 ? "--gpus-per-node" : "--gpus",
            text_format(arena, "%s%" PRId64, type, shape->gpus / shape->nodes));
    else
        add(options, "--gres",
            text_format(arena, "gpu:%s%" PRId64, type, shape->gpus / shape->nodes));
    if (lines_find(lines, "--gpus-per-task") && !lines_find(lines, "--gpu-bind") && shape->tasks
        && shape->gpus % shape->tasks == 0)
        add(options, "--gpu-bind",
            text_format(arena, "per_task:%" PRId64, shape->gpus / shape->tasks));
}

/* TORQUE gives mpirun a slot for each core, but Slurm gives it a slot for each task. So a TORQUE
 * script without srun gets a task for each core. */
static struct shape with_slots(const struct batch *batch)
{
    struct shape shape = *batch->shape;

    if (text_equal(batch->spec->needs.lines.scheduler, "torque") && !shape.tasks
        && shape.cpus_per_task > 1 && !strstr(text_or(batch->spec->script.data, ""), "srun")) {
        shape.tasks = shape_cpus(&shape);
        shape.cpus_per_task = 1;
    }
    return shape;
}

/* Counts are written for each node wherever they divide evenly: launchers such as Lightning
 * read SLURM_NTASKS_PER_NODE. */
static void add_shape(struct options *options, const struct batch *batch)
{
    struct shape shape = with_slots(batch);
    bool counts_by_node = !lines_still_apply(batch, LINE_CPUS)
                          || !lines_still_apply(batch, LINE_GPUS)
                          || (!lines_still_apply(batch, LINE_MEMORY) && shape.mem_per_node_mib);

    if (counts_by_node || !add_own(options, batch, LINE_NODES))
        add_count(options, "--nodes", shape.nodes);
    if (!add_own(options, batch, LINE_TASKS)) {
        add_count(options, "--ntasks", shape.tasks);
        add_count(options, "--ntasks-per-node",
                  shape.tasks % shape.nodes ? 0 : shape.tasks / shape.nodes);
    }
    if (!add_own(options, batch, LINE_CPUS))
        add_count(options, "--cpus-per-task", shape.cpus_per_task);
    if (!add_own(options, batch, LINE_GPUS) && shape.gpus > 0 && !batch->offer->gpus_per_node)
        add_gpus(options, batch);
    if (!add_own(options, batch, LINE_MEMORY) && shape.mem_per_node_mib)
        add(options, "--mem", text_format(options->arena, "%" PRId64 "M", shape.mem_per_node_mib));
    if (shape.whole_nodes)
        add(options, "--exclusive", NULL);
    add(options, "--time", format_clock(options->arena, shape.time_s));
}

/* Adds the offer's --constraint and --exclude, which are joined with the script's, and returns the
 * offer's other options. The constraint confines a job to the offer's kind of node, so it is left
 * out for a job that may get the nodes of several offers. */
static struct texts add_offer_options(struct options *options, const struct batch *batch)
{
    bool is_confined = batch->shape->site_options.any_of.count <= 1;
    struct texts others = { 0 };

    if (batch->offer->feature && is_confined)
        add(options, "--constraint", batch->offer->feature);
    FOR_EACH (option, batch->offer->options) {
        const char *constraint = option_constraint(*option),
                   *exclude = text_after(*option, "--exclude=");

        if (constraint && is_confined)
            add(options, "--constraint",
                texts_join(options->arena, text_words(options->arena, constraint, "\"' "), ""));
        else if (exclude && !strpbrk(exclude, "\"' "))
            add(options, "--exclude", exclude);
        else if (!constraint)
            LIST_ADD(options->arena, others, *option);
    }
    return others;
}

bool slurm_warns_steps(const struct batch *batch, const struct warning_signal *warning)
{
    return text_equal(batch->scheduler, "slurm") && !warning->to_script
           && !batch->spec->policy.resume && batch->pack <= 1;
}

/* Slurm sends the warning, and not a timer in the wrapper, because Slurm also warns a job that it
 * is about to pre-empt. Unless the signal can go straight to the job's steps, Slurm sends SIGURG to
 * the wrapper, and the wrapper passes on the signal that the script asked for. */
static void add_warning(struct options *options, const struct batch *batch)
{
    struct warning_signal warning;

    if (!batch_warning(options->arena, batch, &warning) || batch->spec->policy.interactive)
        return;
    bool to_steps = slurm_warns_steps(batch, &warning);
    const char *flags = warning.by_reservation ? (to_steps ? "R:" : "RB:") : to_steps ? "" : "B:";

    add(options, "--signal",
        text_format(options->arena, "%s%s@%" PRId64, flags, to_steps ? warning.name : "URG",
                    MIN(warning.lead_s, LONGEST_LEAD_S)));
}

static void write_directives(struct buf *script, const struct batch *batch, const char *log)
{
    struct arena *arena = script->arena;
    const struct site_options *site_options = &batch->shape->site_options;
    struct line_list passed = lines_passed(arena, batch);
    struct options options = { arena };

    if (batch->offer->partition)
        add(&options, "--partition", batch->offer->partition);
    if (batch->offer->account)
        add(&options, "--account", batch->offer->account);
    add_shape(&options, batch);
    struct texts others = add_offer_options(&options, batch);

    if (site_options->constraint)
        add(&options, "--constraint", site_options->constraint);
    if (site_options->exclude)
        add(&options, "--exclude", site_options->exclude);
    if (site_options->avoid)
        add(&options, "--exclude", site_options->avoid);
    add_warning(&options, batch);
    if (lines_find(&batch->spec->needs.lines, "-r")
        && text_equal(lines_find(&batch->spec->needs.lines, "-r")->value, "n"))
        add(&options, "--no-requeue", NULL);
    size_t before_passed = options.list.count;

    FOR_EACH (line, passed)
        add(&options, line->option, line->value);

    /* What comes later wins: the script over the offer, and --option over both. */
    for (size_t i = 0; i < options.list.count; i++) {
        if (i < before_passed)
            directive(script, "%s", line_quoted(arena, &options.list.items[i]));
        else
            LIST_ADD(arena, others, line_quoted(arena, &options.list.items[i]));
    }
    texts_add_all(arena, &others, user_options(arena, batch));
    FOR_EACH (option, others)
        directive(script, "%s", *option);

    /* These come last, so that no option of the offer can undo them. --export=NONE would break
     * srun, and without --propagate=NONE the login node's CPU limit follows the job. */
    directive(script, "--job-name=" BATCH_NAME_PREFIX "%s",
              batch_tag(arena, batch->attempt_id, batch->name));
    if (batch->spec->policy.interactive) {
        directive(script, "--propagate=NONE");
        return;
    }
    directive(script, "--output=\"%s\"", log);
    directive(script, "--open-mode=append --export=ALL --propagate=NONE --ignore-pbs");
}

const struct dialect slurm_dialect = {
    .scheduler = "slurm",
    .job_id = "$SLURM_JOB_ID",
    .restarts = "${SLURM_RESTART_COUNT:-0}",
    .hosts = "scontrol show hostnames",
    .write_directives = write_directives,
    .qos_option = "--qos=",

    .after_option = "--dependency=afterany:",
    .interactive = "srun --pty",
    .before_script = "/bin/bash",
    .login_shell = "bash -l",
    .attach = "srun --jobid={id} --overlap --nodes=1 --ntasks=1 --chdir={work} --pty bash {shell}",
};
