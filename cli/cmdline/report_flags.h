/* The options that `berth usage` and `berth credits ledger` share, so that both cover the same. */
#ifndef CLI_CMDLINE_REPORT_FLAGS_H
#define CLI_CMDLINE_REPORT_FLAGS_H

#include "berth/model/credits.h"

struct report_options {
    int64_t since, until;
    const char *cluster;
    struct allocation_key allocation;
};

/* Rows for the flags of a command whose settings have a struct report_options named `report`. */
// clang-format off
#define REPORT_FLAGS                                                                               \
    { "--since", "TIME", parse_date_time, AT(report.since),                                        \
      "2026-03-01, yesterday, or 7d for a week ago" },                                             \
    { "--until", "TIME", parse_last_day, AT(report.until), "a date includes that day" },           \
    { "--cluster", "NAME", parse_name, AT(report.cluster), "only this cluster's" },                \
    { "--allocation", "NAME", parse_allocation, AT(report.allocation),                             \
      "only this allocation's: CLUSTER, or CLUSTER/ACCOUNT" }
// clang-format on

/* Adds the options to the query of a PATH that ends in '?' or '&'. */
void report_options_add(struct buf *path, const struct report_options *options);

#endif
