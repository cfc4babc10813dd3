#include "loops/shared_state.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include "berth/base/clock.h"

struct envelope {
    struct arena arena; /* holds the contents, and the envelope itself */
    const void *contents;
    atomic_int readers; /* the mailbox is one */
};

struct shared_state {
    pthread_mutex_t mutex;
    pthread_cond_t bell;
    uint64_t rings;
    struct envelope *letters[SHARED_SLOTS];
    struct arena cancels_arena;
    struct texts cancels;
    int64_t listing_asked_at;
    _Atomic int64_t queries;
};

static void let_go(void *object)
{
    struct envelope *envelope = object;

    if (envelope && atomic_fetch_sub(&envelope->readers, 1) == 1) {
        struct arena arena = envelope->arena;

        arena_free(&arena);
    }
}

static void close_shared_state(void *object)
{
    struct shared_state *shared = object;

    for (int kind = 0; kind < SHARED_SLOTS; kind++)
        let_go(shared->letters[kind]);
    arena_free(&shared->cancels_arena);
}

struct shared_state *shared_state_open(struct arena *arena)
{
    struct shared_state *shared = arena_alloc(arena, sizeof *shared);
    pthread_condattr_t attributes;

    pthread_mutex_init(&shared->mutex, NULL);
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&shared->bell, &attributes);
    arena_defer(arena, close_shared_state, shared);
    return shared;
}

static void ring_and_unlock(struct shared_state *shared)
{
    shared->rings++;
    pthread_cond_broadcast(&shared->bell);
    pthread_mutex_unlock(&shared->mutex);
}

void shared_state_wake(struct shared_state *shared)
{
    pthread_mutex_lock(&shared->mutex);
    ring_and_unlock(shared);
}

void shared_state_post(struct shared_state *shared, enum shared_slot kind, struct arena *arena,
                       const void *contents)
{
    struct envelope *envelope = arena_alloc(arena, sizeof *envelope);

    envelope->arena = *arena;
    envelope->contents = contents;
    atomic_init(&envelope->readers, 1);
    *arena = (struct arena){ 0 };

    pthread_mutex_lock(&shared->mutex);
    struct envelope *old = shared->letters[kind];

    shared->letters[kind] = envelope;
    ring_and_unlock(shared);
    let_go(old);
}

const void *shared_state_read(struct shared_state *shared, enum shared_slot kind,
                              struct arena *arena)
{
    pthread_mutex_lock(&shared->mutex);
    struct envelope *envelope = shared->letters[kind];

    if (envelope)
        atomic_fetch_add(&envelope->readers, 1);
    pthread_mutex_unlock(&shared->mutex);
    arena_defer(arena, let_go, envelope);
    return envelope ? envelope->contents : NULL;
}

void shared_state_ask_cancel(struct shared_state *shared, const char *tag)
{
    pthread_mutex_lock(&shared->mutex);
    if (!texts_have(shared->cancels, tag))
        LIST_ADD(&shared->cancels_arena, shared->cancels, text_copy(&shared->cancels_arena, tag));
    ring_and_unlock(shared);
}

struct texts shared_state_take_cancels(struct shared_state *shared, struct arena *arena)
{
    struct texts tags = { 0 };

    pthread_mutex_lock(&shared->mutex);
    FOR_EACH (tag, shared->cancels)
        LIST_ADD(arena, tags, text_copy(arena, *tag));
    shared->cancels = (struct texts){ 0 };
    arena_free(&shared->cancels_arena);
    pthread_mutex_unlock(&shared->mutex);
    return tags;
}

void shared_state_ask_listing(struct shared_state *shared)
{
    pthread_mutex_lock(&shared->mutex);
    if (shared->listing_asked_at) {
        pthread_mutex_unlock(&shared->mutex);
        return;
    }
    shared->listing_asked_at = clock_steady();
    ring_and_unlock(shared);
}

int64_t shared_state_listing_asked(struct shared_state *shared, bool take)
{
    pthread_mutex_lock(&shared->mutex);
    int64_t asked_at = shared->listing_asked_at;

    shared->listing_asked_at = take ? 0 : asked_at;
    pthread_mutex_unlock(&shared->mutex);
    return asked_at;
}

int64_t shared_state_count_queries(struct shared_state *shared, int64_t more)
{
    return atomic_fetch_add(&shared->queries, more) + more;
}

void shared_state_wait(struct shared_state *shared, uint64_t *heard, int64_t timeout_ms)
{
    int64_t deadline = clock_steady() + timeout_ms;
    struct timespec until = { deadline / SECOND_MS, deadline % SECOND_MS * 1000000 };

    pthread_mutex_lock(&shared->mutex);
    while (shared->rings == *heard
           && pthread_cond_timedwait(&shared->bell, &shared->mutex, &until) == 0)
        continue;
    *heard = shared->rings;
    pthread_mutex_unlock(&shared->mutex);
}
