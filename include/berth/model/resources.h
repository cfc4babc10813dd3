/* What a job asks for, as totals that mean the same on every scheduler. */
#ifndef BERTH_MODEL_RESOURCES_H
#define BERTH_MODEL_RESOURCES_H

#include "berth/base/record.h"

/* Totals for the whole job. 0 leaves a value to the cluster; for GPUs it means none. */
struct resources {
    int64_t nodes, tasks, cpus, gpus, mem_mib, time_s;
    struct texts gpu_models; /* any of these */
    int64_t gpu_mem_gb;      /* at least this much on each GPU */
    bool whole_nodes;
};

/* The unit that a quantity in a header counts for: `--mem=32G`, for example, is PER_NODE. */
enum basis {
    IN_ALL,
    PER_NODE,
    PER_TASK,
    PER_CPU,
    PER_GPU,
};

struct bases {
    enum basis tasks, gpus, cpus, memory;
};

extern const struct schema resources_schema, bases_schema;

/* Returns OLD with the nodes, GPUs, CPUs and memory that GIVEN states. In GIVEN, NONE leaves the
 * GPUs unstated, and 0 leaves another quantity unstated. An unstated quantity is scaled by its
 * basis in BASES: with twice the nodes, memory that is PER_NODE doubles. */
struct resources resources_change(const struct resources *old, const struct bases *bases,
                                  const struct resources *given);

/* "2 GPUs (a100 or v100), 8 CPUs, 40G, 4h" */
const char *resources_describe(struct arena *arena, const struct resources *resources);

#endif
