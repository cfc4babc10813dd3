/* Memory with one lifetime: a request's, a command's, or one pass of a loop.
 *
 * A function that takes an arena allocates its results there, and its caller frees nothing.
 * Every input has a limit, so running out of memory aborts. */
#ifndef BERTH_BASE_ARENA_H
#define BERTH_BASE_ARENA_H

#include <stddef.h>

/* Ready for use when zeroed. */
struct arena {
    struct arena_block *newest;
    struct arena_block *shared; /* the block that small allocations are cut from */
};

/* Zeroed memory; never NULL. */
__attribute__((returns_nonnull)) void *arena_alloc(struct arena *arena, size_t size);

/* A copy of SIZE bytes, followed by a NUL. */
__attribute__((returns_nonnull)) void *arena_copy(struct arena *arena, const void *data,
                                                  size_t size);

/* Makes arena_free() call RELEASE(OBJECT). The object that was deferred last is released first. */
void arena_defer(struct arena *arena, void (*release)(void *), void *object);

/* Releases everything. The arena can then be used again. */
void arena_free(struct arena *arena);

/* Tunes malloc() for the way that arenas use it. Call it before any thread starts. */
void arena_tune_heap(void);

#endif
