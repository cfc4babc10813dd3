#include "script/request.h"

#include <string.h>

#include "berth/base/limits.h"
#include "berth/model/gpu.h"

void request_warn(struct arena *arena, struct request *request, const char *problem)
{
    directive_warn(arena, request->directive, problem, &request->warnings);
}

/* The first that is stated. */
static int64_t either(int64_t first, int64_t second)
{
    return first ? first : second;
}

/* Stops past every limit, so that spec_check() refuses it before it could overflow. */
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
    return asked->tasks <= 1 || counts_by_node ? 1 : 0;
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

/* A feature that names a GPU holds on every site. The others are one site's own. */
static void read_constraint(struct arena *arena, const struct request *asked, struct header *header)
{
    const char *constraint = text_or(asked->constraint, "");
    struct resources *total = &header->resources;
    struct texts features = text_words(arena, constraint, "&|,[]() ");
    bool has_model = total->gpu_models.count > 0, any_unsized = false;
    int64_t least_gb = 0;

    FOR_EACH (feature, features) {
        const char *name = text_until(arena, *feature, "*"), *lower = text_lower(arena, name);
        struct gpu gpu = gpu_identify(arena, name);
        bool is_size = gpu.memory_gb && (strstr(lower, "gpu") || strstr(lower, "vram"));

        if (total->gpus == 0 || (!gpu.model && !is_size)) {
            texts_add_once(arena, &header->unused,
                           text_format(arena, "%s%s", asked->constraint_option, name));
            continue;
        }
        if (gpu.model && !has_model)
            texts_add_once(arena, &total->gpu_models, gpu.model);
        if (gpu.memory_gb)
            least_gb = least_gb ? MIN(least_gb, gpu.memory_gb) : gpu.memory_gb;
        any_unsized |= !gpu.memory_gb;
    }
    if (!any_unsized || !strchr(constraint, '|'))
        total->gpu_mem_gb = MAX(total->gpu_mem_gb, least_gb);
}

static void describe_gpus(struct arena *arena, const struct request *asked, struct header *header)
{
    const struct gpu_ask asks[] = { asked->gpus, asked->gres, asked->gpus_per_node,
                                    asked->gpus_per_socket, asked->gpus_per_task };
    struct resources *total = &header->resources;

    for (size_t i = 0; i < COUNT(asks) && total->gpus > 0; i++) {
        struct gpu gpu = gpu_identify(arena, text_or(asks[i].type, ""));

        if (gpu.model || (asks[i].type && !gpu.memory_gb)) /* a type can be a bare size: "48gb" */
            texts_add_once(arena, &total->gpu_models,
                           text_or(gpu.model, text_lower(arena, asks[i].type)));
        total->gpu_mem_gb = MAX(total->gpu_mem_gb, MAX(gpu.memory_gb, asks[i].memory_gb));
    }
    read_constraint(arena, asked, header);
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

void request_total(struct arena *arena, const struct request *asked,
                   const struct resources *overrides, struct header *header)
{
    struct resources *total = &header->resources;
    bool names_gpu = overrides->gpu_models.count > 0 || overrides->gpu_mem_gb;

    header->name = asked->name;
    header->site = asked->site;
    header->manner = asked->manner;
    header->mail = asked->mail;
    header->variables = asked->variables;
    header->array = asked->array;
    header->warnings = asked->warnings;
    header->unused = asked->unused;

    total->nodes = either(overrides->nodes, count_nodes(asked));
    count_tasks_and_gpus(asked, overrides->gpus, total);
    if (names_gpu && overrides->gpus == NONE)
        total->gpus = either(total->gpus, MAX(1, total->nodes));
    total->cpus = either(overrides->cpus, count_cpus(asked, total));
    if (asked->task_per_cpu && (total->tasks || total->nodes > 1))
        total->tasks = total->cpus;
    total->mem_mib = either(overrides->mem_mib, count_memory(asked, total));
    total->time_s = either(overrides->time_s, asked->time_s);
    total->whole_nodes = asked->exclusive || (asked->mem_per_node == NONE && !overrides->mem_mib);

    /* The size in "v100-32g" belongs to that model, so another model replaces both. */
    if (overrides->gpu_models.count == 0)
        describe_gpus(arena, asked, header);
    request_name_gpus(arena, overrides, total);
}
