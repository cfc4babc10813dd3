/* What a loop remembers of each ordered attempt, so that it need not look at the disk again. A note
 * is a struct of the loop's own. It starts as zeros, and lasts while its attempt is ordered. In a
 * new epoch the server has lost what it was told, so all notes start over. */
#ifndef AGENT_LOOPS_ORDER_NOTES_H
#define AGENT_LOOPS_ORDER_NOTES_H

#include "loops/loop.h"
#include "scheduler/attempt_index.h"

struct note_kind {
    size_t size;

    /* Is called for a new order, and for one that has changed. */
    void (*change)(void *note, const struct order *order, const struct orders *orders);

    /* Is called for a note that is dropped; or NULL. */
    void (*drop)(const struct worker *worker, void *note, const struct order *order);
};

/* Ready for use when zeroed. */
struct order_notes {
    const struct orders *orders; /* or NULL */
    void *items;                 /* a note for each of those orders */
    struct attempt_index by_id;
    struct arena arena;
};

/* Takes up the latest orders. Returns whether they are others than before. */
bool order_notes_update(struct order_notes *notes, const struct note_kind *kind,
                        const struct worker *worker);

/* Drops all notes. */
void order_notes_clear(struct order_notes *notes, const struct note_kind *kind,
                       const struct worker *worker);

/* The position of the attempt's order and note, or NONE. */
int64_t order_notes_find(const struct order_notes *notes, const char *attempt_id);

#endif
