/* Which of the figures that agents have read is an allocation's. */
#ifndef SERVER_CORE_CREDITS_SITE_BALANCE_H
#define SERVER_CORE_CREDITS_SITE_BALANCE_H

#include "core/credits/allocation.h"

/* What one agent last read. */
struct agent_balances {
    const char *cluster, *owner;
    struct site_balances balances;
    int64_t read_at;
    const char *problem; /* of a later try */
};

struct agent_balances_list {
    LIST_OF(struct agent_balances);
};

extern const struct schema agent_balances_schema;

/* Gives each allocation the latest figure of its account, or a warning. Several members read the
 * same account, so figures are never added up. */
void site_balances_apply(struct arena *arena, struct agent_balances_list reports,
                         struct allocations allocations, int64_t now);

#endif
