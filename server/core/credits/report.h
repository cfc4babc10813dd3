/* Reports of usage and of the ledger. */
#ifndef SERVER_CORE_CREDITS_REPORT_H
#define SERVER_CORE_CREDITS_REPORT_H

#include "berth/model/credits.h"

/* What a report covers. 0 and NULL do not filter. */
struct report_scope {
    int64_t since, until; /* both are included */
    const char *cluster;
    int64_t allocation_id;
};

/* The sum of ROWS, with a cost for each unit. */
struct usage usage_total(struct arena *arena, struct usages rows);

#endif
