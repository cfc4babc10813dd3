#include "berth/model/resources.h"

#include <inttypes.h>

#include "berth/base/limits.h"

static const char *const basis_names[] = { "all", "node", "task", "cpu", "gpu", NULL };

#define RECORD struct resources
const struct schema resources_schema =
    STRICT_SCHEMA(FIELD(nodes), FIELD(tasks), FIELD(cpus), FIELD(gpus), FIELD(mem_mib),
                  FIELD(time_s), FIELD(gpu_models), FIELD(gpu_mem_gb), FIELD(whole_nodes));
#undef RECORD

#define RECORD struct bases
const struct schema bases_schema =
    STRICT_SCHEMA(ENUM_FIELD(tasks, basis_names), ENUM_FIELD(gpus, basis_names),
                  ENUM_FIELD(cpus, basis_names), ENUM_FIELD(memory, basis_names));
#undef RECORD

/* How many nodes, tasks, CPUs or GPUs the job has, as BASIS says. A job that names no tasks has one
 * task on each node, and likewise for CPUs. */
static int64_t count_of(const struct resources *resources, enum basis basis)
{
    int64_t nodes = MAX(1, resources->nodes);
    const int64_t counts[] = { 1, nodes, resources->tasks ? resources->tasks : nodes,
                               resources->cpus ? resources->cpus : nodes, resources->gpus };

    return counts[basis];
}

/* Scales VALUE, which is stated per BASIS, from the resources OLD to NEW. The result is capped just
 * past every limit, so that it cannot overflow and spec_check() still refuses it. */
static int64_t rescale(int64_t value, enum basis basis, const struct resources *old,
                       const struct resources *new)
{
    int64_t before = count_of(old, basis), after = MIN(count_of(new, basis), LIMIT_COUNT + 1);

    return before > 0 ? MIN(DIVIDE_UP(value * after, before), LIMIT_MEM_MIB + 1) : value;
}

struct resources resources_change(const struct resources *old, const struct bases *bases,
                                  const struct resources *given)
{
    struct resources new = *old;

    new.nodes = given->nodes ? given->nodes : old->nodes;
    for (int pass = 0; pass < 2; pass++) { /* twice, since one of the three may depend on another */
        new.gpus = given->gpus != NONE ? given->gpus : rescale(old->gpus, bases->gpus, old, &new);
        new.tasks = rescale(old->tasks, bases->tasks, old, &new);
        new.cpus = given->cpus ? given->cpus : rescale(old->cpus, bases->cpus, old, &new);
    }
    new.mem_mib = given->mem_mib ? given->mem_mib : rescale(old->mem_mib, bases->memory, old, &new);
    return new;
}

const char *resources_describe(struct arena *arena, const struct resources *resources)
{
    struct texts parts = { 0 };
    struct buf gpus = { .arena = arena };

    buf_printf(&gpus, "%s",
               resources->gpus ? text_counted(arena, resources->gpus, "GPU") : "no GPU");
    if (resources->gpu_models.count > 0)
        buf_printf(&gpus, " (%s)", texts_join(arena, resources->gpu_models, " or "));
    if (resources->gpu_mem_gb)
        buf_printf(&gpus, " with %" PRId64 "G", resources->gpu_mem_gb);
    LIST_ADD(arena, parts, buf_text(&gpus));
    if (resources->nodes > 1 || resources->whole_nodes)
        LIST_ADD(arena, parts,
                 text_counted(arena, MAX(1, resources->nodes),
                              resources->whole_nodes ? "whole node" : "node"));
    if (resources->tasks > 1)
        LIST_ADD(arena, parts, text_counted(arena, resources->tasks, "task"));
    if (resources->cpus)
        LIST_ADD(arena, parts, text_counted(arena, resources->cpus, "CPU"));
    if (resources->mem_mib)
        LIST_ADD(arena, parts,
                 text_format(arena, "%s of memory", format_bytes(arena, resources->mem_mib * MIB)));
    if (resources->time_s)
        LIST_ADD(arena, parts, format_duration(arena, resources->time_s));
    return texts_join(arena, parts, ", ");
}
