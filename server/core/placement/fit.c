/* A survey lists nodes in groups that are alike, and each function here is a pass over the groups
 * that an offer reaches. Whether a job could ever run goes by what the job asks for (need_of()).
 * Whether the job could start now goes by what the scheduler would give it (allotted_on()), which
 * can be more. */
#include "core/placement/fit.h"

#include <inttypes.h>

#include "berth/base/limits.h"

/* What a shape needs on the node that gets the largest part of it. */
struct need {
    int64_t gpus, cpus, mem_mib;
    bool whole;
};

static struct need need_of(const struct shape *shape)
{
    int64_t tasks = shape->tasks ? DIVIDE_UP(shape->tasks, shape->nodes) : 1;

    return (struct need){ DIVIDE_UP(shape->gpus, shape->nodes),
                          tasks * MAX(1, shape->cpus_per_task), shape->mem_per_node_mib,
                          shape->whole_nodes };
}

/* What the scheduler would allot to the shape on one of these nodes. That can be more than the
 * shape needs, up to the whole node. */
static struct need allotted_on(const struct nodes *nodes, const struct shape *shape)
{
    struct allotment gets = shape_allotment(shape);
    struct need need = need_of(shape);

    need.gpus = MAX(need.gpus, MIN(gets.gpus / shape->nodes, nodes->gpus));
    need.cpus = MAX(need.cpus, MIN(gets.cpus / shape->nodes, nodes->cpus));
    need.mem_mib = MAX(need.mem_mib, MIN(gets.mem_mib / shape->nodes, nodes->mem_mib));
    need.whole |= gets.whole_nodes;
    return need;
}

static bool is_large_enough(const struct nodes *nodes, const struct shape *shape)
{
    struct need need = need_of(shape);

    return nodes->gpus >= need.gpus && nodes->cpus >= need.cpus && nodes->mem_mib >= need.mem_mib;
}

static bool has_free(const struct nodes *nodes, const struct shape *shape)
{
    struct need need = allotted_on(nodes, shape);

    return nodes->gpus_free >= need.gpus && nodes->cpus_free >= need.cpus
           && nodes->mem_free_mib >= MAX(1, need.mem_mib)
           && (!need.whole || nodes->cpus_free == nodes->cpus)
           && (!nodes->free_for_s || shape->time_s <= nodes->free_for_s);
}

static int64_t count_nodes(struct node_list list, const struct offer *offer,
                           const struct shape *shape,
                           bool (*suits)(const struct nodes *, const struct shape *))
{
    int64_t count = 0;

    FOR_EACH (nodes, list)
        if (offer_reaches(offer, nodes) && suits(nodes, shape))
            count += nodes->count;
    return count;
}

struct nodes fit_totals(struct node_list list, const struct offer *offer)
{
    struct nodes totals = { 0 };

    FOR_EACH (nodes, list) {
        if (offer_reaches(offer, nodes)) {
            totals.count += nodes->count;
            totals.gpus += nodes->count * nodes->gpus;
            totals.cpus += nodes->count * nodes->cpus;
            totals.gpus_free += nodes->count * nodes->gpus_free;
            totals.cpus_free += nodes->count * nodes->cpus_free;
        }
    }
    return totals;
}

struct nodes fit_largest(struct node_list list, const struct offer *offer)
{
    struct nodes largest = { 0 };

    FOR_EACH (nodes, list) {
        if (offer_reaches(offer, nodes)) {
            largest.gpus = MAX(largest.gpus, nodes->gpus);
            largest.cpus = MAX(largest.cpus, nodes->cpus);
            largest.mem_mib = MAX(largest.mem_mib, nodes->mem_mib);
        }
    }
    return largest;
}

const char *fit_gpus(struct arena *arena, const struct offer *offer, const struct resources *asked)
{
    if (asked->gpus > 0 && !offer->gpu)
        return "has no GPUs";
    if (asked->gpu_models.count > 0 && !texts_have(asked->gpu_models, offer->gpu))
        return text_format(arena, "has %s, not %s", offer->gpu,
                           texts_join(arena, asked->gpu_models, " or "));
    if (asked->gpu_mem_gb && !offer->gpu_mem_gb)
        return "the memory of its GPUs is unknown; set gpu_mem in the agent's profile";
    if (asked->gpu_mem_gb > offer->gpu_mem_gb)
        return text_format(arena, "its GPUs have %" PRId64 "G, not %" PRId64 "G", offer->gpu_mem_gb,
                           asked->gpu_mem_gb);
    if (offer->max_gpus && asked->gpus > offer->max_gpus)
        return text_format(arena, "allows %s per user, not %" PRId64,
                           text_counted(arena, offer->max_gpus, "GPU"), asked->gpus);
    return NULL;
}

static const char *why_not_nodes(struct arena *arena, struct node_list list,
                                 const struct offer *offer, const struct shape *shape)
{
    struct need need = need_of(shape);
    struct nodes largest = fit_largest(list, offer);
    int64_t suitable = count_nodes(list, offer, shape, is_large_enough);
    bool could_spread = shape->nodes == 1 && fit_totals(list, offer).gpus >= need.gpus;

    if (suitable >= shape->nodes)
        return NULL;
    if (largest.cpus == 0)
        return "the scheduler lists no nodes for it";
    if (need.gpus > largest.gpus)
        return text_format(arena, "its nodes have %s each, not %" PRId64 "%s",
                           text_counted(arena, largest.gpus, "GPU"), need.gpus,
                           could_spread ? " (give --nodes if it can span several)" : "");
    if (need.cpus > largest.cpus)
        return text_format(arena, "its nodes have %s each, not %" PRId64,
                           text_counted(arena, largest.cpus, "CPU"), need.cpus);
    if (need.mem_mib > largest.mem_mib)
        return text_format(arena, "its nodes have %s of memory each, not %s",
                           format_bytes(arena, largest.mem_mib * MIB),
                           format_bytes(arena, need.mem_mib * MIB));
    return text_format(arena, "has %s of that size, not %" PRId64,
                       text_counted(arena, suitable, "node"), shape->nodes);
}

/* The fewest GPUs on any of the offer's nodes, leaving out nodes without GPUs. */
static int64_t gpus_of_a_node(struct node_list list, const struct offer *offer)
{
    int64_t least = 0;

    FOR_EACH (nodes, list)
        if (offer_reaches(offer, nodes) && nodes->gpus > 0 && (!least || nodes->gpus < least))
            least = nodes->gpus;
    return least;
}

static struct shape shape_for(const struct survey *survey, const struct offer *offer,
                              const struct resources *resources, const struct header_lines *lines,
                              int64_t nodes)
{
    struct resources asked = resources_on(nodes, survey->scheduler, offer, resources, lines);

    if (lines->gpus_unsaid && asked.gpus > 0) {
        asked.gpus = MAX(asked.gpus, nodes * gpus_of_a_node(survey->nodes, offer));
        asked.whole_nodes = true;
    }
    return shape_on(nodes, offer, &asked);
}

/* The shape on the fewest nodes that will do. One process cannot use a second node, so a job is
 * spread over several only if it asks for nodes or has several tasks. */
static struct shape smallest_shape(const struct survey *survey, const struct offer *offer,
                                   const struct resources *asked, const struct header_lines *lines)
{
    int64_t least = MAX(1, asked->nodes), most = asked->nodes ? lines->most_nodes : asked->tasks;

    most = MIN(most, fit_totals(survey->nodes, offer).count);
    if (asked->gpus > 0 && lines->bases.gpus != PER_NODE)
        most = MIN(most, asked->gpus);
    for (int64_t nodes = least; nodes <= most; nodes++) {
        struct shape shape = shape_for(survey, offer, asked, lines, nodes);

        if (count_nodes(survey->nodes, offer, &shape, is_large_enough) >= nodes)
            return shape;
    }
    return shape_for(survey, offer, asked, lines, least);
}

const char *fit_shape(struct arena *arena, const struct survey *survey, const struct offer *offer,
                      const struct resources *resources, const struct header_lines *lines,
                      struct shape *shape)
{
    const char *problem = fit_gpus(arena, offer, resources);

    *shape = smallest_shape(survey, offer, resources, lines);
    if (problem)
        return problem;
    if (offer->max_cpus_per_gpu
        && shape_cpus(shape) > MAX(1, shape->gpus) * offer->max_cpus_per_gpu)
        return text_format(arena, "allows %s for each GPU, and this needs %" PRId64 " in all",
                           text_counted(arena, offer->max_cpus_per_gpu, "CPU"), shape_cpus(shape));
    problem = why_not_nodes(arena, survey->nodes, offer, shape);

    /* The time comes last: a job that fits nowhere has a default time that its owner never gave. */
    if (!problem && offer->max_time_s && shape->time_s > offer->max_time_s)
        return text_format(arena, "its time limit is %s, not %s",
                           format_duration(arena, offer->max_time_s),
                           format_duration(arena, shape->time_s));
    return problem;
}

int64_t fit_count(struct node_list nodes, const struct offer *offer, const struct shape *shape)
{
    return count_nodes(nodes, offer, shape, is_large_enough);
}

bool fit_now(struct node_list nodes, const struct offer *offer, const struct shape *shape)
{
    return !offer->is_stopped && count_nodes(nodes, offer, shape, has_free) >= shape->nodes;
}

/* Schedulers pack jobs tightly, so guess that they take the fullest node that will do. */
static struct nodes *tightest(struct node_list list, const struct offer *offer,
                              const struct shape *shape)
{
    struct nodes *best = NULL;

    FOR_EACH (nodes, list)
        if (nodes->count > 0 && offer_reaches(offer, nodes) && has_free(nodes, shape)
            && (!best || nodes->gpus_free < best->gpus_free))
            best = nodes;
    return best;
}

bool fit_take(struct arena *arena, struct node_list *list, const struct offer *offer,
              const struct shape *shape)
{
    struct node_list taken = { 0 };

    if (!fit_now(*list, offer, shape))
        return false;
    for (int64_t left = shape->nodes; left > 0; left -= LIST_LAST(taken)->count) {
        struct nodes *from = tightest(*list, offer, shape), part = *from;
        struct need need = allotted_on(from, shape);

        part.count = MIN(left, from->count);
        part.gpus_free = need.whole ? 0 : part.gpus_free - need.gpus;
        part.cpus_free = need.whole ? 0 : part.cpus_free - need.cpus;
        part.mem_free_mib -= need.mem_mib;
        from->count -= part.count;
        LIST_ADD(arena, taken, part);
    }
    FOR_EACH (part, taken)
        LIST_ADD(arena, *list, *part);
    return true;
}
