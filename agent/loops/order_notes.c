#include "loops/order_notes.h"

#include <string.h>

static void *note_at(const struct order_notes *notes, const struct note_kind *kind, size_t position)
{
    return (char *)notes->items + position * kind->size;
}

int64_t order_notes_find(const struct order_notes *notes, const char *attempt_id)
{
    return notes->orders ? ATTEMPT_FIND(notes->by_id, notes->orders->orders, attempt_id, NONE)
                         : NONE;
}

/* An attempt's offer and shape call for no new look at it, and take long to compare. */
static bool has_changed(struct order old, const struct order *order)
{
    old.offer = order->offer;
    old.shape = order->shape;
    return !record_equal(&order_schema, &old, order);
}

static void drop_all_but(const struct order_notes *old, const struct order_notes *kept,
                         const struct note_kind *kind, const struct worker *worker)
{
    if (!old->orders || !kind->drop)
        return;
    FOR_EACH (order, old->orders->orders)
        if (order_notes_find(kept, order->attempt_id) == NONE)
            kind->drop(worker, note_at(old, kind, order - old->orders->orders.items), order);
}

void order_notes_clear(struct order_notes *notes, const struct note_kind *kind,
                       const struct worker *worker)
{
    drop_all_but(notes, &(struct order_notes){ 0 }, kind, worker);
    arena_free(&notes->arena);
    *notes = (struct order_notes){ 0 };
}

bool order_notes_update(struct order_notes *notes, const struct note_kind *kind,
                        const struct worker *worker)
{
    struct order_notes next = { 0 };
    const struct orders *orders = shared_state_read(worker->shared, SHARED_ORDERS, &next.arena);

    if (orders == notes->orders) {
        arena_free(&next.arena);
        return false;
    }
    if (!orders || (notes->orders && orders->epoch_info.epoch != notes->orders->epoch_info.epoch))
        order_notes_clear(notes, kind, worker);
    next.orders = orders;
    if (orders) {
        next.items = arena_alloc(&next.arena, orders->orders.count * kind->size);
        next.by_id = ATTEMPT_INDEX(&next.arena, orders->orders);
    }
    for (size_t i = 0; orders && i < orders->orders.count; i++) {
        const struct order *order = &orders->orders.items[i];
        int64_t old = order_notes_find(notes, order->attempt_id);

        if (old != NONE)
            memcpy(note_at(&next, kind, i), note_at(notes, kind, old), kind->size);
        if (old == NONE || has_changed(notes->orders->orders.items[old], order))
            kind->change(note_at(&next, kind, i), order, orders);
    }
    drop_all_but(notes, &next, kind, worker);
    arena_free(&notes->arena);
    *notes = next;
    return true;
}
