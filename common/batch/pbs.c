#include "pbs.h"

#include <inttypes.h>

#include "berth/base/limits.h"

/* What the node at INDEX gets of TOTAL. The first ones take the remainder. */
static int64_t share(int64_t total, int64_t nodes, int64_t index)
{
    return total / nodes + (index < total % nodes);
}

struct chunks pbs_chunks(struct arena *arena, const struct shape *shape)
{
    int64_t nodes = shape->nodes, first = 0;
    int64_t spare_tasks = shape->tasks % nodes, spare_gpus = shape->gpus % nodes;
    const int64_t ends[] = { MIN(spare_tasks, spare_gpus), MAX(spare_tasks, spare_gpus), nodes };
    struct chunks chunks = { 0 };

    for (size_t i = 0; i < COUNT(ends); first = ends[i++]) {
        int64_t tasks = share(shape->tasks, nodes, first);

        if (ends[i] > first)
            LIST_ADD(arena, chunks,
                     { .count = ends[i] - first,
                       .tasks = tasks,
                       .cpus = MAX(1, tasks) * MAX(1, shape->cpus_per_task),
                       .gpus = share(shape->gpus, nodes, first) });
    }
    return chunks;
}

const char *pbs_size(struct arena *arena, int64_t mib)
{
    return mib % KIB ? text_format(arena, "%" PRId64 "mb", mib)
                     : text_format(arena, "%" PRId64 "gb", mib / KIB);
}

void pbs_directive(struct buf *script, const char *format, ...)
{
    va_list args;

    buf_printf(script, "#PBS ");
    va_start(args, format);
    buf_vprintf(script, format, args);
    va_end(args);
    buf_printf(script, "\n");
}

void pbs_write_opening(struct buf *script, const struct batch *batch)
{
    if (batch->offer->partition)
        pbs_directive(script, "-q %s", batch->offer->partition);
    if (batch->offer->account)
        pbs_directive(script, "-A %s", batch->offer->account);
}

void pbs_write_closing(struct buf *script, const struct batch *batch, const char *log)
{
    pbs_directive(script, "-l walltime=%s", format_clock(script->arena, batch->shape->time_s));
    FOR_EACH (option, batch->offer->options)
        pbs_directive(script, "%s", *option);

    /* These come last, so that no option of the offer can undo them. A job is not told that it is
     * a rerun, so the gate would turn it away. */
    pbs_directive(script, "-N " BATCH_NAME_PREFIX "%s", batch->token);
    pbs_directive(script, "-r n -m n");
    if (batch->spec->policy.interactive)
        return;

    /* The scheduler would keep the output on the node, and copy it over the log at the end. */
    pbs_directive(script, "-j oe -o /dev/null");
    buf_printf(script, "\nexec >>%s 2>&1\n", batch_quote(script->arena, log));
}
