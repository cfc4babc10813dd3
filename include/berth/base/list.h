/* Typed, growing arrays in an arena. A zeroed list is empty.
 *
 *     struct offers { LIST_OF(struct offer); };
 *     LIST_ADD(arena, offers, offer);
 *     FOR_EACH (offer, offers) puts(offer->name);
 *
 * Adding may move the items, which leaves older pointers with a stale copy. */
#ifndef BERTH_BASE_LIST_H
#define BERTH_BASE_LIST_H

#include <stddef.h>

#include "berth/base/arena.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define DIVIDE_UP(a, b) (((a) + (b)-1) / (b))

#define LIST_OF(type)                                                                              \
    __typeof__(type) *items;                                                                       \
    size_t count, capacity

#define LIST_ADD(arena, list, ...)                                                                 \
    do {                                                                                           \
        __typeof__(*(list).items) added_ = __VA_ARGS__;                                            \
        list_append(arena, &(list), &added_, sizeof(__typeof__(added_)));                          \
    } while (0)

#define LIST_LAST(list) (&(list).items[(list).count - 1])

#define FOR_EACH(item, list)                                                                       \
    for (__typeof__(*(list).items) *(item) = (list).items;                                         \
         (item) && (item) < (list).items + (list).count; (item)++)

/* What every list looks like to code that knows only the size of an item. */
struct any_list {
    LIST_OF(char);
};

/* Appends a copy of ITEM to LIST, and returns the copy. A NULL item is all zeros. */
__attribute__((returns_nonnull)) void *list_append(struct arena *arena, void *list,
                                                   const void *item, size_t item_size);

#endif
