/* Finds an attempt's items in a list of thousands, without going through the list. The first member
 * of an item must be its attempt id, as a `const char *`. */
#ifndef AGENT_SCHEDULER_ATTEMPT_INDEX_H
#define AGENT_SCHEDULER_ATTEMPT_INDEX_H

#include "berth/base/units.h"

/* An index covers the items that its list had when the index was made. Later items are still found,
 * by going through them, so an index of zeros is valid for any list. */
struct attempt_index {
    uint32_t *slots; /* each is an item's position plus 1, or 0 */
    size_t size, covered;
};

#define ATTEMPT_INDEX(arena, list)                                                                 \
    attempt_index_make(arena, (list).items, (list).count, sizeof *(list).items)

/* The position of the attempt's first item after the position AFTER, which may be NONE. Returns
 * NONE if there is no such item. */
#define ATTEMPT_FIND(index, list, attempt_id, after)                                               \
    attempt_index_find(&(index), (list).items, (list).count, sizeof *(list).items, attempt_id,     \
                       after)

struct attempt_index attempt_index_make(struct arena *arena, const void *items, size_t count,
                                        size_t item_size);
int64_t attempt_index_find(const struct attempt_index *index, const void *items, size_t count,
                           size_t item_size, const char *attempt_id, int64_t after);

#endif
