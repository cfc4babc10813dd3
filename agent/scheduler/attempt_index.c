/* A hash table with linear probing, in which an attempt's items stay in the order of their list. */
#include "scheduler/attempt_index.h"

static const char *id_at(const void *items, size_t item_size, size_t position)
{
    return *(const char *const *)((const char *)items + position * item_size);
}

struct attempt_index attempt_index_make(struct arena *arena, const void *items, size_t count,
                                        size_t item_size)
{
    size_t size = 2 * count + 1;
    struct attempt_index index = { arena_alloc(arena, size * sizeof *index.slots), size, count };

    for (size_t position = 0; position < count; position++) {
        size_t slot = text_hash(0, id_at(items, item_size, position)) % size;

        while (index.slots[slot])
            slot = (slot + 1) % size;
        index.slots[slot] = (uint32_t)position + 1;
    }
    return index;
}

int64_t attempt_index_find(const struct attempt_index *index, const void *items, size_t count,
                           size_t item_size, const char *attempt_id, int64_t after)
{
    size_t slot = index->covered > 0 ? text_hash(0, attempt_id) % index->size : 0;

    for (; index->covered > 0 && index->slots[slot]; slot = (slot + 1) % index->size) {
        int64_t position = index->slots[slot] - 1;

        if (position > after && text_equal(id_at(items, item_size, position), attempt_id))
            return position;
    }
    for (int64_t position = MAX((int64_t)index->covered, after + 1); position < (int64_t)count;
         position++)
        if (text_equal(id_at(items, item_size, position), attempt_id))
            return position;
    return NONE;
}
