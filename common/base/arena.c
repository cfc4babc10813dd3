#include "berth/base/arena.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

/* Each allocation is a block of its own, so that sanitizers see its bounds. */
struct arena_block {
    struct arena_block *older;
    void (*release)(void *);
    void *object;
    max_align_t data[];
};

static struct arena_block *add_block(struct arena *arena, size_t size)
{
    struct arena_block *block = size < SIZE_MAX / 2 ? calloc(1, sizeof *block + size) : NULL;

    if (!block) {
        fputs("out of memory\n", stderr);
        abort();
    }
    block->older = arena->newest;
    arena->newest = block;
    return block;
}

void *arena_alloc(struct arena *arena, size_t size)
{
    return add_block(arena, size)->data;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
    void *copy = arena_alloc(arena, size + 1);

    if (size > 0)
        memcpy(copy, data, size);
    return copy;
}

void arena_defer(struct arena *arena, void (*release)(void *), void *object)
{
    struct arena_block *block = add_block(arena, 0);

    block->release = release;
    block->object = object;
}

void arena_free(struct arena *arena)
{
    while (arena->newest) {
        struct arena_block *block = arena->newest;

        arena->newest = block->older;
        if (block->release)
            block->release(block->object);
        free(block);
    }
}

/* All threads use one heap, since with a heap for each thread the process would hold the sum of the
 * threads' peaks. And freed buffers stay in the heap: getting new pages from the kernel for each
 * piece would halve the speed of a transfer. */
void arena_tune_heap(void)
{
#ifdef __GLIBC__
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TRIM_THRESHOLD, 32 << 20);
#endif
}
