#include "cmdline/report_flags.h"

#include "berth/base/clock.h"
#include "client/session.h"

#define OPTION(member) offsetof(struct report_options, member)

const struct flag report_flags[] = {
    { "--since", "TIME", parse_date_time, OPTION(since),
      "2026-03-01, yesterday, or 7d for a week ago" },
    { "--until", "TIME", parse_last_day, OPTION(until), "a date includes that day" },
    { "--cluster", "NAME", parse_name, OPTION(cluster), "only this cluster's" },
    { "--allocation", "NAME", parse_allocation, OPTION(allocation),
      "only this allocation's: CLUSTER, or CLUSTER/ACCOUNT" },
    { 0 },
};

void report_options_add(struct buf *path, const struct report_options *options)
{
    struct arena *arena = path->arena;

    query_add(path, "since", options->since ? clock_format_exact(arena, options->since) : NULL);
    query_add(path, "until", options->until ? clock_format_exact(arena, options->until) : NULL);
    query_add(path, "cluster", options->cluster);
    query_add(path, "allocation", format_allocation(arena, options->allocation));
}
