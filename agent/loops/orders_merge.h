/* Keeps the agent's copy of its orders up to date with the changes that polls bring. */
#ifndef AGENT_LOOPS_ORDERS_MERGE_H
#define AGENT_LOOPS_ORDERS_MERGE_H

#include "berth/wire/protocol.h"

/* Orders, with the last offers and shapes that they have. Orders that are alike share those. */
struct order_copies {
    LIST_OF(struct order);
    struct recent_records {
        const void *copies[16];
        size_t count;
    } offers, shapes;
};

/* Adds a copy of ORDER, which takes a fiftieth of the memory of the JSON that it came in. */
void order_copies_add(struct arena *arena, struct order_copies *copies, const struct order *order);

/* A copy of ANSWER, the last page of a poll's answer, with all of the agent's orders in the order
 * in which they are to be submitted. Those are the CHANGED orders of all pages, and the orders in
 * OLD that have neither changed nor been dropped. OLD may be NULL. */
struct orders *orders_merge(struct arena *arena, const struct orders *old,
                            const struct order_copies *changed, const struct orders *answer);

#endif
