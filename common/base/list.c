#include "berth/base/list.h"

#include <string.h>

void *list_append(struct arena *arena, void *list, const void *item, size_t item_size)
{
    struct any_list any;

    memcpy(&any, list, sizeof any); /* a cast would break the aliasing rules */
    if (any.count >= any.capacity) {
        const char *old = any.items;

        any.capacity = MAX(4, 2 * any.count);
        any.items = arena_alloc(arena, any.capacity * item_size);
        if (any.count > 0)
            memcpy(any.items, old, any.count * item_size);
    }
    char *slot = any.items + any.count++ * item_size;

    memcpy(list, &any, sizeof any);
    return item ? memcpy(slot, item, item_size) : memset(slot, 0, item_size);
}
