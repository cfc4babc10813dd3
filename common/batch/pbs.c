#include "pbs.h"

#include <inttypes.h>
#include <string.h>

#include "berth/base/limits.h"

/* The part of TOTAL that the node at INDEX gets. The first nodes take the remainder. */
static int64_t node_portion(int64_t total, int64_t nodes, int64_t index)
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
        int64_t tasks = node_portion(shape->tasks, nodes, first);

        if (ends[i] > first)
            LIST_ADD(arena, chunks,
                     { .count = ends[i] - first,
                       .tasks = tasks,
                       .cpus = MAX(1, tasks) * MAX(1, shape->cpus_per_task),
                       .gpus = node_portion(shape->gpus, nodes, first) });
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

static const char *with_selector(struct arena *arena, const struct header_line *line,
                                 const char *selector)
{
    struct texts chunks = text_split(arena, text_until(arena, line->value, "#"), '+');

    FOR_EACH (chunk, chunks)
        if (strstr(*chunk, "gpus=")
            && !strstr(text_lower(arena, *chunk), text_lower(arena, selector)))
            *chunk = text_format(arena, "%s:%s", *chunk, selector);
    return text_format(arena, "%s%s", texts_join(arena, chunks, "+"),
                       line->value + strcspn(line->value, "#"));
}

bool pbs_write_own_shape(struct buf *script, const struct batch *batch, const char *selector)
{
    const struct header_lines *lines = &batch->spec->needs.lines;
    const struct header_line *chunks =
        lines_find(lines, text_equal(batch->scheduler, "torque") ? "-l nodes" : "-l select");

    for (enum line_kind kind = LINE_NODES; kind <= LINE_MEMORY; kind++)
        if (!lines_still_apply(batch, kind))
            return false;
    if ((batch->shape->whole_nodes != lines->stated.whole_nodes && !lines->gpus_unsaid)
        || (selector && (!chunks || !strstr(chunks->value, "gpus="))))
        return false;
    FOR_EACH (line, lines->list) {
        struct header_line own = *line;

        own.value =
            line == chunks && selector ? with_selector(script->arena, line, selector) : line->value;
        if (line->kind >= LINE_NODES)
            pbs_directive(script, "%s", line_text(script->arena, &own));
    }
    return true;
}

const char *pbs_chunk_items(struct arena *arena, const struct batch *batch)
{
    const struct header_lines *lines = &batch->spec->needs.lines;
    struct buf items = { .arena = arena };

    FOR_EACH (line, lines->list)
        if (line_is_in_chunk(line) && line_is_for(lines, line, batch->scheduler)
            && (line->kind != LINE_HOME || !batch->shape->site_options.away))
            buf_printf(&items, "%s", line_text(arena, line));
    return buf_text(&items);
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
    struct arena *arena = script->arena;
    struct line_list passed = lines_passed(arena, batch);
    struct texts options = user_options(arena, batch);

    pbs_directive(script, "-l walltime=%s", format_clock(script->arena, batch->shape->time_s));
    FOR_EACH (option, batch->offer->options)
        pbs_directive(script, "%s", *option);
    FOR_EACH (line, passed)
        pbs_directive(script, "%s", line_quoted(arena, line));
    FOR_EACH (option, options)
        pbs_directive(script, "%s", *option);

    /* These come last, so that no option of the offer can undo them. "-r n" forbids reruns: PBS
     * does not tell a job that it is a rerun, so the gate would not let the rerun start. */
    pbs_directive(script, "-N " BATCH_NAME_PREFIX "%s",
                  batch_tag(arena, batch->attempt_id, batch->name));
    pbs_directive(script, "-r n -m n");
    if (batch->spec->policy.interactive)
        return;

    /* The scheduler would keep the output on the node, and copy it over the log at the end. */
    pbs_directive(script, "-j oe -o /dev/null");
    buf_printf(script, "\nexec >>%s 2>&1\n", batch_quote(script->arena, log));
}
