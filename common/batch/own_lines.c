/* Decides which lines of the user's header are passed to the scheduler as written. */
#include <string.h>
#include <strings.h>

#include "dialect.h"

bool lines_still_apply(const struct batch *batch, enum line_kind kind)
{
    const struct header_lines *lines = &batch->spec->needs.lines;
    const struct offer *offer = batch->offer;

    if (!text_equal(lines->scheduler, batch->scheduler)
        || lines_are_outdated(lines, kind, &batch->spec->resources))
        return false;
    struct resources asked =
        resources_on(batch->shape->nodes, batch->scheduler, offer, &batch->spec->resources, lines);
    bool has_its_cpus = offer_cpus(offer, &asked) <= MAX(asked.cpus, asked.nodes);

    FOR_EACH (line, lines->list) /* a Slurm that counts no GPUs refuses lines about them */
        if (offer->gpus_per_node && line->kind == kind
            && (kind == LINE_GPUS || strstr(line->option, "-per-gpu")))
            return false;
    switch (kind) {
    case LINE_CPUS:
        return has_its_cpus;
    case LINE_GPUS:
        return batch->shape->site_options.gpu_form == GPUS_AS_WRITTEN;
    case LINE_MEMORY:
        return !offer->mem_per_cpu_mib && !offer->ignores_memory
               && (has_its_cpus || lines->bases.memory != PER_CPU);
    default:
        return true;
    }
}

struct line_list lines_passed(struct arena *arena, const struct batch *batch)
{
    const struct header_lines *lines = &batch->spec->needs.lines;
    struct line_list passed = { 0 };

    FOR_EACH (line, lines->list)
        if (line->kind <= LINE_NODELIST && !line_is_in_chunk(line)
            && line_is_for(lines, line, batch->scheduler)
            && !(batch->offer->gpus_per_node && text_after(line->option, "--gpu-"))
            && (line->kind != LINE_HOME || !batch->shape->site_options.away))
            LIST_ADD(arena, passed, *line);
    return passed;
}

struct texts user_options(struct arena *arena, const struct batch *batch)
{
    struct texts options = { 0 };

    FOR_EACH (option, batch->spec->options)
        if (strcasecmp(text_until(arena, *option, ":"), batch->cluster) == 0)
            LIST_ADD(arena, options, strchr(*option, ':') + 1);
    return options;
}
