/* The options that `berth usage` and `berth credits ledger` share, so that both cover the same. */
#ifndef CLI_CMDLINE_REPORT_FLAGS_H
#define CLI_CMDLINE_REPORT_FLAGS_H

#include "berth/cmdline/command.h"
#include "berth/model/credits.h"

struct report_options {
    int64_t since, until;
    const char *cluster;
    struct allocation_key allocation;
};

/* For a command whose settings start with a struct report_options. */
extern const struct flag report_flags[];

/* Adds the options to the query of a PATH that ends in '?' or '&'. */
void report_options_add(struct buf *path, const struct report_options *options);

#endif
