/* Which allocation and which dates a request about credits names. */
#ifndef SERVER_API_REPORT_SCOPE_H
#define SERVER_API_REPORT_SCOPE_H

#include "core/credits/allocation.h"
#include "core/credits/report.h"
#include "http/request.h"

/* The account can be left out where the cluster has only one allocation. */
int find_allocation(struct request *req, struct allocation_key key, const struct allocation **found,
                    struct error *err);

/* Reads the query's `since`, `until`, `cluster` and `allocation`. */
int read_report_scope(struct request *req, struct report_scope *scope, struct error *err);

#endif
