/* Turns what a header states per node, task, CPU or GPU into totals, by Slurm's rules. Each total
 * can depend on the ones before it, in this order: nodes; tasks and GPUs; CPUs; memory. The "bases"
 * record the unit that each resource was stated for, such as memory per node, so that the total can
 * be scaled if `berth rerun` changes the number of those units. */
#include "script/request.h"

#include <string.h>

#include "berth/base/limits.h"
#include "berth/model/gpu.h"

void request_warn(struct arena *arena, struct request *request, const char *problem)
{
    directive_warn(arena, request->directive, problem, &request->warnings);
}

void request_add_line(struct arena *arena, struct request *request, struct header_line line,
                      bool more)
{
    struct line_list kept = { 0 };

    FOR_EACH (old, request->lines)
        if (!text_equal(old->option, line.option) || (more && !text_equal(old->value, line.value)))
            LIST_ADD(arena, kept, *old);
    if (!line.value || *line.value) /* an empty value cancels the option */
        LIST_ADD(arena, kept, line);
    request->lines = kept;
}

/* FIRST if it is stated, else SECOND. */
static int64_t either(int64_t first, int64_t second)
{
    return first ? first : second;
}

/* Multiplies, but stops at a value above every limit: spec_check() then refuses the job, and
 * nothing overflows. */
static int64_t times(int64_t a, int64_t b)
{
    const int64_t too_much = 2 * LIMIT_MEM_MIB;

    return b > 0 && a > too_much / b ? too_much : a * b;
}

static int64_t count_nodes(const struct request *asked)
{
    bool counts_by_node = asked->tasks_per_node || asked->gres.count || asked->gpus_per_node.count
                          || asked->gpus_per_socket.count || asked->mem_per_node;

    if (asked->nodes)
        return asked->tasks ? MIN(asked->nodes, asked->tasks) : asked->nodes;
    if (asked->tasks && asked->tasks_per_node)
        return DIVIDE_UP(asked->tasks, asked->tasks_per_node);
    if (asked->gpus.count && asked->gpus_per_node.count)
        return DIVIDE_UP(asked->gpus.count, asked->gpus_per_node.count);
    return asked->tasks <= 1 || counts_by_node || asked->named_nodes ? MAX(1, asked->named_nodes)
                                                                     : 0;
}

/* Slurm spreads a total of tasks or GPUs over more nodes if it does not fit on one. Returns the
 * most nodes that the job may then take, or 0 if its number of nodes is fixed. */
static int64_t count_most_nodes(const struct request *asked, const struct resources *total,
                                bool has_own_gpus)
{
    int64_t most = asked->tasks ? asked->tasks : has_own_gpus ? asked->gpus.count : 0;

    if (!text_equal(asked->script_options.dialect, "slurm") || !total->nodes
        || (asked->tasks && asked->tasks_per_node)
        || (asked->gpus.count && asked->gpus_per_node.count))
        return 0;
    most = asked->nodes ? MIN(most, asked->most_nodes) : most;
    return most > total->nodes ? most : 0;
}

static void count_tasks_and_gpus(const struct request *asked, int64_t override,
                                 struct resources *total)
{
    int64_t nodes = MAX(1, total->nodes);
    int64_t per_node = either(either(asked->gres.count, asked->gpus_per_node.count),
                              times(asked->gpus_per_socket.count, MAX(1, asked->sockets_per_node)));

    total->tasks = either(asked->tasks, times(asked->tasks_per_node, nodes));
    total->gpus = either(either(asked->gpus.count, times(per_node, nodes)),
                         times(asked->gpus_per_task.count, either(total->tasks, nodes)));
    if (override != NONE)
        total->gpus = override;
    if (!total->tasks && asked->gpus_per_task.count)
        total->tasks = total->gpus / asked->gpus_per_task.count;
    total->tasks = either(total->tasks, times(asked->tasks_per_gpu, total->gpus));
    if (asked->overcommits) /* with --overcommit, Slurm allocates one task per node */
        total->tasks = MIN(total->tasks, nodes);
}

static int64_t count_cpus(const struct request *asked, const struct resources *total)
{
    int64_t nodes = MAX(1, total->nodes);
    int64_t cpus = either(times(asked->cpus_per_task, either(total->tasks, nodes)),
                          either(times(asked->cpus_per_gpu, total->gpus), total->tasks));

    return either(asked->cpus, MAX(cpus, times(asked->cpus_per_node, nodes)));
}

static int64_t count_memory(const struct request *asked, const struct resources *total)
{
    int64_t nodes = MAX(1, total->nodes);

    return either(either(asked->mem, times(MAX(0, asked->mem_per_node), nodes)),
                  either(times(MAX(0, asked->mem_per_cpu), either(total->cpus, nodes)),
                         times(MAX(0, asked->mem_per_gpu), total->gpus)));
}

static struct bases find_bases(const struct request *asked, const struct resources *total)
{
    bool gpus_by_node =
        asked->gres.count || asked->gpus_per_node.count || asked->gpus_per_socket.count;

    return (struct bases){
        .tasks = !total->tasks           ? IN_ALL
                 : asked->task_per_cpu   ? PER_CPU
                 : asked->tasks          ? IN_ALL
                 : asked->tasks_per_node ? PER_NODE
                                         : PER_GPU,
        .gpus = asked->gpus.count            ? IN_ALL
                : gpus_by_node               ? PER_NODE
                : asked->gpus_per_task.count ? PER_TASK
                                             : IN_ALL,
        .cpus = asked->cpus || !total->cpus ? IN_ALL
                : asked->cpus_per_task      ? PER_TASK
                : asked->cpus_per_gpu       ? PER_GPU
                : asked->cpus_per_node      ? PER_NODE
                                            : PER_TASK,
        .memory = asked->mem               ? IN_ALL
                  : asked->mem_per_node    ? PER_NODE
                  : asked->mem_per_cpu > 0 ? PER_CPU
                  : asked->mem_per_gpu > 0 ? PER_GPU
                                           : IN_ALL,
    };
}

/* Reads GPU models and memory sizes from the NAMES of features or queues, so that they apply on
 * every cluster. ANY_ONE means that the names are alternatives, as in "a100|v100-32g". A memory
 * size then counts only if every name that has a model also has a size. */
static void read_gpu_names(struct arena *arena, struct texts names, bool any_one,
                           struct resources *total)
{
    bool has_model = total->gpu_models.count > 0, any_unsized = false;
    int64_t least_gb = 0;

    FOR_EACH (name, names) {
        struct gpu gpu = gpu_of_feature(arena, *name);

        if (gpu.model && !has_model)
            texts_add_once(arena, &total->gpu_models, gpu.model);
        if (gpu.memory_gb)
            least_gb = least_gb ? MIN(least_gb, gpu.memory_gb) : gpu.memory_gb;
        any_unsized |= gpu.model && !gpu.memory_gb;
    }
    if (!any_unsized || !any_one)
        total->gpu_mem_gb = MAX(total->gpu_mem_gb, least_gb);
}

static struct texts queues_of(struct arena *arena, const struct request *asked)
{
    struct texts queues = text_words(arena, text_lower(arena, text_or(asked->site.queue, "")), ",");

    FOR_EACH (queue, queues)
        *queue = text_until(arena, *queue, "@");
    return queues;
}

/* Reads GPU models and sizes from the names of the job's partitions. The job may run in any of the
 * partitions, so they count only if each one's name has a model or a size. Returns true if they
 * count, and nothing else in the header has named a model or a size. */
static bool read_queues(struct arena *arena, const struct request *asked, struct resources *total)
{
    struct texts queues = queues_of(arena, asked);
    struct resources named = { .gpu_models = total->gpu_models };
    bool was_unnamed = total->gpu_models.count == 0 && !total->gpu_mem_gb, all_models = true;

    FOR_EACH (queue, queues) {
        struct gpu gpu = gpu_of_feature(arena, *queue);

        if (!gpu.model && !gpu.memory_gb)
            return false;
        all_models &= gpu.model != NULL;
    }
    read_gpu_names(arena, queues, true, &named);
    total->gpu_models = all_models ? named.gpu_models : total->gpu_models;
    total->gpu_mem_gb = MAX(total->gpu_mem_gb, named.gpu_mem_gb);
    return was_unnamed && queues.count > 0;
}

static bool names_gpu_nodes(struct arena *arena, const struct request *asked)
{
    struct texts queues = queues_of(arena, asked),
                 features = constraint_features(arena, text_or(asked->constraint, ""));
    bool by_queue = queues.count > 0;

    FOR_EACH (feature, features)
        if (feature_is_about_gpus(arena, *feature))
            return true;
    FOR_EACH (queue, queues)
        by_queue &= gpu_of_feature(arena, *queue).model
                    || (strstr(*queue, "gpu") && !text_after(*queue, "no"));
    return by_queue;
}

static void describe_gpus(struct arena *arena, const struct request *asked, struct header *header)
{
    const struct gpu_request asks[] = { asked->gpus, asked->gres, asked->gpus_per_node,
                                        asked->gpus_per_socket, asked->gpus_per_task };
    struct resources *total = &header->resources;

    for (size_t i = 0; i < COUNT(asks) && total->gpus > 0; i++) {
        struct gpu gpu = gpu_identify(arena, text_or(asks[i].type, ""));

        if (gpu.model || (asks[i].type && !gpu.memory_gb)) /* a type can be a bare size: "48gb" */
            texts_add_once(arena, &total->gpu_models,
                           text_or(gpu.model, text_lower(arena, asks[i].type)));
        total->gpu_mem_gb = MAX(total->gpu_mem_gb, MAX(gpu.memory_gb, asks[i].memory_gb));
    }
    if (total->gpus == 0)
        return;
    read_gpu_names(arena, constraint_features(arena, text_or(asked->constraint, "")),
                   strchr(text_or(asked->constraint, ""), '|'), total);
    header->lines.model_by_queue = read_queues(arena, asked, total);
}

void request_name_gpus(struct arena *arena, const struct resources *overrides,
                       struct resources *total)
{
    FOR_EACH (model, overrides->gpu_models) {
        int64_t memory_gb = gpu_identify(arena, *model).memory_gb;
        bool is_slice = strchr(gpu_model_name(arena, *model), '-') != NULL;

        texts_add_once(arena, &total->gpu_models, gpu_model_name(arena, *model));
        if (overrides->gpu_models.count == 1 && !is_slice)
            total->gpu_mem_gb = memory_gb;
    }
    total->gpu_mem_gb = either(overrides->gpu_mem_gb, total->gpu_mem_gb);
    texts_sort(&total->gpu_models);
}

/* Copies the request's lines into the header. A line that asks for zero GPUs is dropped, since it
 * would only make a CPU job count as a GPU job. PBS has no option like --constraint, so each node
 * property that is not about GPUs becomes a line of its own. */
static void list_lines(struct arena *arena, const struct request *asked, struct header *header)
{
    struct header_lines *lines = &header->lines;
    struct texts properties = text_words(
        arena, scheduler_is_pbs(lines->scheduler) ? text_or(asked->constraint, "") : "", "&");

    FOR_EACH (line, asked->lines)
        if (line->kind != LINE_GPUS || header->resources.gpus > 0)
            LIST_ADD(arena, lines->list, *line);
    FOR_EACH (property, properties)
        if (lines->stated.gpus == 0
            || !feature_is_about_gpus(arena, text_until(arena, *property, "|")))
            LIST_ADD(arena, lines->list, { LINE_OWN, text_format(arena, ":%s", *property) });
}

/* As in "--gpus=0", "--gres=gpu:0", "-l ngpus=0" and "-l select=1:ngpus=0". */
static bool asks_for_no_gpus(struct arena *arena, const struct request *asked)
{
    FOR_EACH (line, asked->lines) {
        struct texts parts = text_split(arena, text_lower(arena, text_or(line->value, "")), ':');

        if (line->kind == LINE_GPUS ? text_equal(*LIST_LAST(parts), "0")
                                    : line->kind == LINE_NODES && texts_have(parts, "ngpus=0"))
            return true;
    }
    return asked->no_gres;
}

void request_restate(const struct resources *given, struct header_lines *lines)
{
    if (given->nodes) {
        lines->stated.nodes = RESTATED;
        lines->most_nodes = 0;
    }
    if (given->gpus != NONE) {
        lines->stated.gpus = RESTATED;
        lines->bases.gpus = IN_ALL;
        lines->gpus_unsaid = false;
    }
    if (given->cpus) {
        lines->stated.cpus = RESTATED;
        lines->bases.cpus = IN_ALL;
    }
    if (given->mem_mib) {
        lines->stated.mem_mib = RESTATED;
        lines->bases.memory = IN_ALL;
        lines->all_memory = false;
    }
}

void request_total(struct arena *arena, const struct request *asked,
                   const struct resources *overrides, struct header *header)
{
    struct resources *total = &header->resources;
    bool names_gpu = overrides->gpu_models.count > 0 || overrides->gpu_mem_gb;

    header->name = asked->name;
    header->site = asked->site;
    header->script_options = asked->script_options;
    header->mail = asked->mail;
    header->variables = asked->variables;
    header->array = asked->array;
    header->warnings = asked->warnings;
    header->unused = asked->unused;
    header->control = asked->control;
    header->longest = asked->longest;
    header->no_gpus = asks_for_no_gpus(arena, asked);

    total->nodes = either(overrides->nodes, count_nodes(asked));
    count_tasks_and_gpus(asked, overrides->gpus, total);
    bool is_silent = total->gpus == 0 && overrides->gpus == NONE;
    bool gpus_unsaid = is_silent && !names_gpu && (asked->exclusive || asked->is_bare_select);
    bool takes_all_gpus = gpus_unsaid && names_gpu_nodes(arena, asked);

    if (takes_all_gpus || (is_silent && names_gpu))
        total->gpus = MAX(1, total->nodes);
    total->cpus = either(overrides->cpus, count_cpus(asked, total));
    if (asked->task_per_cpu && (total->tasks || total->nodes > 1))
        total->tasks = total->cpus;
    total->mem_mib = either(overrides->mem_mib, count_memory(asked, total));
    total->time_s = either(overrides->time_s, asked->time_s);
    total->whole_nodes = asked->exclusive || takes_all_gpus;

    /* The memory size in "v100-32g" belongs to that model, so --gpu replaces both model and
     * size. */
    if (overrides->gpu_models.count == 0)
        describe_gpus(arena, asked, header);
    request_name_gpus(arena, overrides, total);
    if (!asked->script_options.dialect)
        return;

    struct header_lines *lines = &header->lines;

    lines->scheduler = asked->script_options.dialect;
    lines->stated = *total;
    lines->stated.time_s = 0;
    lines->bases = find_bases(asked, total);
    lines->most_nodes = count_most_nodes(asked, total, overrides->gpus == NONE);
    lines->all_memory = asked->mem_per_node == NONE || asked->mem_per_cpu == NONE;
    lines->gpus_unsaid = gpus_unsaid;
    lines->model_by_queue &= !names_gpu;
    if (is_silent && total->gpus > 0) {
        lines->bases.gpus = PER_NODE;
        lines->stated.gpus = names_gpu ? RESTATED : total->gpus;
    }
    request_restate(overrides, lines);
    list_lines(arena, asked, header);
}
