/* Keeps the agent's copy of its orders up to date with the changes that polls bring. */
#ifndef AGENT_LOOPS_ORDERS_MERGE_H
#define AGENT_LOOPS_ORDERS_MERGE_H

#include "berth/wire/protocol.h"

/* A copy of PAGE that also has the orders in OLD which PAGE neither replaces nor drops. OLD may be
 * NULL. The orders are sorted as they are to be submitted. Those that are alike share one offer and
 * one shape, so an order takes under 300 bytes. */
struct orders *orders_merge(struct arena *arena, const struct orders *old,
                            const struct orders *page);

#endif
