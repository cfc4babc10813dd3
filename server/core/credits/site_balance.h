/* Which of the figures that agents have read is an allocation's. */
#ifndef SERVER_CORE_CREDITS_SITE_BALANCE_H
#define SERVER_CORE_CREDITS_SITE_BALANCE_H

#include "core/credits/allocation.h"

/* What one agent last read. */
struct reading {
    const char *cluster, *owner;
    struct site_balances figures;
    int64_t read_at;
    const char *problem; /* of a later try */
};

struct readings {
    LIST_OF(struct reading);
};

extern const struct schema reading_schema;

/* Gives each allocation the latest figure of its account, or a warning. Several members read the
 * same account, so figures are never added up. */
void readings_apply(struct arena *arena, struct readings readings, struct allocations allocations,
                    int64_t now);

#endif
