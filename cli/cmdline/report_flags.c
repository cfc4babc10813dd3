#include "cmdline/report_flags.h"

#include "berth/base/clock.h"
#include "client/session.h"

void report_options_add(struct buf *path, const struct report_options *options)
{
    struct arena *arena = path->arena;

    query_add(path, "since", options->since ? clock_format_exact(arena, options->since) : NULL);
    query_add(path, "until", options->until ? clock_format_exact(arena, options->until) : NULL);
    query_add(path, "cluster", options->cluster);
    query_add(path, "allocation", format_allocation(arena, options->allocation));
}
