/* The steps follow Slurm's own order: the default CPUs for the GPUs, more CPUs for a large memory
 * request, rounding up to whole cores or nodes, the default memory for those, and the billing
 * value. An offer of another scheduler has no such rules, so its allotment is what was asked
 * for. */
#include "core/placement/allotment.h"

#include "berth/base/limits.h"
#include "core/placement/fit.h"

/* What the job gets on each of its nodes. */
struct node_share {
    int64_t tasks, gpus, cpus, mem_mib;
    int64_t mem_per_cpu_mib; /* only if the script has --mem-per-cpu */
};

/* The scheduler options that affect the bill. The offer's options come first. The job's own options
 * for this cluster follow, and so override the offer's. */
static struct texts billed_options(const struct line_check *check, const char *cluster)
{
    struct texts options = options_billed(check->arena, check->offer->options);
    const char *prefix = text_format(check->arena, "%s:", text_lower(check->arena, cluster));

    FOR_EACH (option, check->needs->billed_options)
        if (text_after(*option, prefix))
            LIST_ADD(check->arena, options, text_after(*option, prefix));
    return options;
}

/* Whether the script's lines of that kind reach the scheduler unchanged. If they do and the script
 * has no such line, Berth adds none. */
static bool goes_as_written(const struct line_check *check, enum line_kind kind)
{
    const struct header_lines *lines = &check->needs->lines;

    return text_equal(lines->scheduler, check->survey->scheduler)
           && !lines_are_outdated(lines, kind, check->resources);
}

static bool names_cpus(const struct line_check *check, const struct shape *shape)
{
    FOR_EACH (line, check->needs->lines.list)
        if (line->kind == LINE_CPUS)
            return true;
    return shape->cpus_per_task > (goes_as_written(check, LINE_CPUS) ? 1 : 0);
}

static bool script_wants_cores(const struct line_check *check)
{
    const struct header_line *hint = lines_find(&check->needs->lines, "--hint"),
                             *threads = lines_find(&check->needs->lines, "--threads-per-core");

    return (hint && texts_have(TEXTS("nomultithread", "compute_bound"), hint->value))
           || (threads && text_equal(threads->value, "1"));
}

static struct node_share requested(const struct line_check *check, const struct shape *shape)
{
    struct node_share share = { DIVIDE_UP(MAX(shape->tasks, shape->nodes), shape->nodes),
                                DIVIDE_UP(shape->gpus, shape->nodes),
                                .mem_mib = shape->mem_per_node_mib };

    share.cpus = share.tasks * MAX(1, shape->cpus_per_task);
    if (check->needs->lines.bases.memory == PER_CPU && goes_as_written(check, LINE_MEMORY))
        share.mem_per_cpu_mib = share.mem_mib / share.cpus;
    if (!names_cpus(check, shape))
        share.cpus = MAX(share.cpus, share.gpus * check->offer->rules.cpus_per_gpu);
    return share;
}

static void add_cpus_for_memory(struct node_share *share, int64_t most_per_cpu)
{
    if (most_per_cpu && share->mem_per_cpu_mib) {
        int64_t times = DIVIDE_UP(share->mem_per_cpu_mib, most_per_cpu);

        share->cpus *= times;
        share->mem_per_cpu_mib = DIVIDE_UP(share->mem_per_cpu_mib, times);
    } else if (most_per_cpu) {
        int64_t per_task = DIVIDE_UP(DIVIDE_UP(share->mem_mib, most_per_cpu), share->tasks);

        share->cpus = MAX(share->cpus, per_task * share->tasks);
    }
}

static int64_t memory_of(const struct line_check *check, const struct node_share *share,
                         const struct nodes *node, bool is_whole)
{
    const struct site_rules *rules = &check->offer->rules;
    int64_t per_cpu =
        check->offer->mem_per_cpu_mib ? check->offer->mem_per_cpu_mib : rules->mem_per_cpu_mib;

    if (share->mem_mib)
        return share->mem_per_cpu_mib ? share->mem_per_cpu_mib * share->cpus : share->mem_mib;
    if (check->needs->lines.all_memory)
        return node->mem_mib;
    if (share->gpus && rules->mem_per_gpu_mib)
        return share->gpus * rules->mem_per_gpu_mib;
    if (per_cpu || rules->mem_per_node_mib)
        return per_cpu ? share->cpus * per_cpu : rules->mem_per_node_mib;
    return is_whole || rules->has_weights ? node->mem_mib : 0; /* Slurm's default */
}

static int64_t billing_of(const struct weights *weights, const struct allotment *gets,
                          int64_t nodes)
{
    double gpus = (double)weights->gpu * (double)gets->gpus;
    double cpus = (double)weights->cpu * (double)gets->cpus;
    double memory = (double)weights->gib * (double)gets->mem_mib / KIB;
    double whole = (double)weights->node * (double)nodes;
    double rest =
        weights->combine == COMBINE_SUM ? cpus + memory + whole : MAX(MAX(cpus, memory), whole);
    double total = weights->combine == COMBINE_MAX ? MAX(gpus, rest) : gpus + rest;

    return (int64_t)MIN(total / MILLION, UINT32_MAX);
}

static int64_t surcharge_of(const struct line_check *check, const struct shape *shape,
                            struct texts options)
{
    const char *name = text_or(shape->site_options.qos, check->offer->rules.qos);

    FOR_EACH (option, options)
        name = text_or(text_after(*option, "--qos="), name);
    const struct qos *qos = qos_named(check->survey->qos, name);

    return qos ? qos->surcharge : 0;
}

struct allotment allotment_predict(const struct line_check *check, const char *cluster,
                                   const struct shape *shape)
{
    const struct offer *offer = check->offer;
    const struct site_rules *rules = &offer->rules;
    struct nodes node = fit_largest(check->survey->nodes, offer);
    struct texts options = billed_options(check, cluster);
    bool is_whole = shape->whole_nodes || rules->whole_nodes || texts_have(options, "--exclusive");
    bool sells_cores = offer_sells_cores(offer);
    int64_t threads = MAX(1, rules->threads);
    struct node_share share = requested(check, shape);

    node.gpus = offer->gpu ? node.gpus : 0; /* a CPU offer's partition may also have GPU nodes */
    add_cpus_for_memory(&share, rules->max_mem_per_cpu_mib);

    /* `cpus` counts hardware threads, which Slurm bills. `share.cpus` counts the units that get
     * memory per CPU: cores if the job asks for cores, and else threads. */
    bool by_cores = sells_cores || script_wants_cores(check);
    int64_t cpus = by_cores ? share.cpus * threads : DIVIDE_UP(share.cpus, threads) * threads;

    cpus = is_whole ? node.cpus : MIN(cpus, node.cpus);
    share.cpus = by_cores ? DIVIDE_UP(cpus, threads) : cpus;
    share.gpus = is_whole ? node.gpus : share.gpus;
    struct allotment gets = {
        is_whole ? shape->nodes * node.gpus : shape->gpus,
        shape->nodes * cpus,
        shape->nodes * MIN(memory_of(check, &share, &node, is_whole), node.mem_mib),
        rules->has_weights,
        .surcharge = surcharge_of(check, shape, options),
        .whole_nodes = is_whole,
    };

    gets.billing = billing_of(&rules->weights, &gets, shape->nodes);
    gets.cpus = sells_cores ? shape->nodes * share.cpus : gets.cpus;
    return gets;
}
