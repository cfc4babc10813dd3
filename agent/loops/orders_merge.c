#include "loops/orders_merge.h"

#include <stdlib.h>
#include <string.h>

#include "scheduler/attempt_index.h"

/* The last offers or shapes that were copied. */
struct recent_records {
    const void *copies[16];
    size_t count;
};

static const void *share(struct arena *arena, const struct schema *schema,
                         struct recent_records *recent, const void *record)
{
    size_t room = COUNT(recent->copies);

    for (size_t age = 1; age <= MIN(recent->count, room); age++)
        if (record_equal(schema, recent->copies[(recent->count - age) % room], record))
            return recent->copies[(recent->count - age) % room];
    return recent->copies[recent->count++ % room] = record_copy(arena, schema, record);
}

/* What the survey said as each job was placed differs for each, and no loop reads it. */
static const struct offer *share_offer(struct arena *arena, struct recent_records *recent,
                                       struct offer offer)
{
    offer.queued = offer.gpus_used = 0;
    return share(arena, &offer_schema, recent, &offer);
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
                            const struct orders *page)
{
    struct orders *merged = arena_copy(arena, page, sizeof *page);
    size_t old_count = old ? old->orders.count : 0, most = old_count + page->orders.count;
    struct recent_records offers = { 0 }, shapes = { 0 };
    struct arena scratch = { 0 };
    struct attempt_index changed = ATTEMPT_INDEX(&scratch, page->orders);
    struct attempt_index dropped = ATTEMPT_INDEX(&scratch, page->dropped);

    merged->orders.count = merged->dropped.count = 0;
    record_detach(arena, &orders_schema, merged);
    merged->orders.items = arena_alloc(arena, most * sizeof(struct order));
    merged->orders.capacity = most;
    for (size_t i = 0; i < most; i++) {
        int64_t in_page = i < old_count ? NONE : (int64_t)(i - old_count);
        const struct order *order =
            i < old_count ? &old->orders.items[i] : &page->orders.items[in_page];
        struct order copy = *order;

        if (ATTEMPT_FIND(dropped, page->dropped, order->attempt_id, NONE) != NONE
            || ATTEMPT_FIND(changed, page->orders, order->attempt_id, in_page) != NONE)
            continue;
        copy.offer = NULL;
        copy.shape = NULL;
        record_detach(arena, &order_schema, &copy);
        copy.offer = share_offer(arena, &offers, *order->offer);
        copy.shape = share(arena, &shape_schema, &shapes, order->shape);
        LIST_ADD(arena, merged->orders, copy);
    }
    arena_free(&scratch);
    qsort(merged->orders.items, merged->orders.count, sizeof(struct order), by_job_and_age);
    return merged;
}
