/* Agents report the balances that their sites keep. This matches those site balances to the lab's
 * allocations. */
#ifndef SERVER_CORE_CREDITS_SITE_BALANCE_H
#define SERVER_CORE_CREDITS_SITE_BALANCE_H

#include "core/credits/allocation.h"

/* One agent's last balance report. */
struct agent_balances {
    const char *cluster, *owner;
    struct site_balances balances;
    int64_t read_at;
    const char *problem; /* why the agent's latest try to read the balances failed, or NULL */
};

struct agent_balances_list {
    LIST_OF(struct agent_balances);
};

extern const struct schema agent_balances_schema;

/* Gives each allocation the latest site balance of its account, or a warning. Several members'
 * agents read the same account, so balances are never added up. */
void site_balances_apply(struct arena *arena, struct agent_balances_list reports,
                         struct allocations allocations, int64_t now);

#endif
