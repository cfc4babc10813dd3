#include "berth/base/arena.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "berth/base/list.h"

/* Small allocations share blocks, each twice the size of the last, which saves most calls of
 * malloc(). With AddressSanitizer each has a block of its own, so that its bounds are checked. */
#ifdef BERTH_CHECKS_BOUNDS
#define SHARES_BLOCKS 0
#else
#define SHARES_BLOCKS 1
#endif
#define LARGEST_SMALL 512
#define FIRST_BLOCK 960
#define LARGEST_BLOCK 16384
#define ALIGNMENT 8 /* enough for pointers, doubles and 64-bit numbers */

struct arena_block {
    struct arena_block *older;
    void (*release)(void *);
    void *object;
    uint32_t size, used; /* of a shared block */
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
    if (!SHARES_BLOCKS || size > LARGEST_SMALL)
        return add_block(arena, size)->data;
    struct arena_block *block = arena->shared;

    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!block || block->size - block->used < size) {
        uint32_t block_size = block ? MIN(2 * block->size, LARGEST_BLOCK) : FIRST_BLOCK;

        block = arena->shared = add_block(arena, block_size);
        block->size = block_size;
    }
    block->used += size;
    return (char *)block->data + block->used - size;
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
        arena->shared = NULL;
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
