#include "loops/orders_merge.h"

#include <stdlib.h>
#include <string.h>

#include "scheduler/attempt_index.h"

static const void *share(struct arena *arena, const struct schema *schema,
                         struct recent_records *recent, const void *record)
{
    size_t room = COUNT(recent->copies);

    for (size_t age = 1; age <= MIN(recent->count, room); age++)
        if (record_equal(schema, recent->copies[(recent->count - age) % room], record))
            return recent->copies[(recent->count - age) % room];
    return recent->copies[recent->count++ % room] = record_copy(arena, schema, record);
}

void order_copies_add(struct arena *arena, struct order_copies *copies, const struct order *order)
{
    struct order *copy = list_append(arena, copies, order, sizeof *order);

    copy->offer = NULL;
    copy->shape = NULL;
    record_detach(arena, &order_schema, copy);
    copy->offer = share(arena, &offer_schema, &copies->offers, order->offer);
    copy->shape = share(arena, &shape_schema, &copies->shapes, order->shape);
}

static int by_job_and_age(const void *a, const void *b)
{
    const struct order *x = a, *y = b;

    if (x->job_id != y->job_id)
        return x->job_id < y->job_id ? -1 : 1;
    if (x->placed_ms != y->placed_ms)
        return x->placed_ms < y->placed_ms ? -1 : 1;
    return strcmp(x->attempt_id, y->attempt_id);
}

struct orders *orders_merge(struct arena *arena, const struct orders *old,
                            const struct order_copies *changed, const struct orders *answer)
{
    struct orders *merged = arena_copy(arena, answer, sizeof *answer);
    size_t old_count = old ? old->orders.count : 0, most = old_count + changed->count;
    struct order_copies all = { arena_alloc(arena, most * sizeof *all.items), 0, most };
    struct arena scratch = { 0 };
    struct attempt_index by_changed = ATTEMPT_INDEX(&scratch, *changed);
    struct attempt_index by_dropped = ATTEMPT_INDEX(&scratch, answer->dropped);

    for (size_t i = 0; i < most; i++) {
        const struct order *order =
            i < old_count ? &old->orders.items[i] : &changed->items[i - old_count];

        if (ATTEMPT_FIND(by_dropped, answer->dropped, order->attempt_id, NONE) == NONE
            && ATTEMPT_FIND(by_changed, *changed, order->attempt_id,
                            i < old_count ? NONE : (int64_t)(i - old_count))
                   == NONE)
            order_copies_add(arena, &all, order);
    }
    arena_free(&scratch);
    qsort(all.items, all.count, sizeof *all.items, by_job_and_age);

    merged->orders.count = merged->dropped.count = 0;
    record_detach(arena, &orders_schema, merged);
    merged->orders.items = all.items;
    merged->orders.count = merged->orders.capacity = all.count;
    return merged;
}
