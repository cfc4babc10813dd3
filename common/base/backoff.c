#include "berth/base/backoff.h"

#include <stdlib.h>

#include "berth/base/crypto.h"
#include "berth/base/list.h"

/* Not seeded from the clock, which is the same for clients that failed together. */
static int64_t random_up_to(int64_t most)
{
    struct arena arena = { 0 };
    int64_t number = strtoll(random_hex(&arena, 12), NULL, 16);

    arena_free(&arena);
    return number % (most + 1);
}

int64_t backoff_next(struct backoff *backoff)
{
    backoff->last_ms = MIN(MAX(backoff->first_ms, 2 * backoff->last_ms), backoff->longest_ms);
    return backoff->last_ms - random_up_to(backoff->last_ms / 2);
}
