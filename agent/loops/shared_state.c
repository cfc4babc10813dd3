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

struct mailbox {
    pthread_mutex_t mutex;
    pthread_cond_t bell;
    uint64_t rings;
    struct envelope *letters[LETTER_KINDS];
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

static void close_mailbox(void *object)
{
    struct mailbox *box = object;

    for (int kind = 0; kind < LETTER_KINDS; kind++)
        let_go(box->letters[kind]);
    arena_free(&box->cancels_arena);
}

struct mailbox *mailbox_open(struct arena *arena)
{
    struct mailbox *box = arena_alloc(arena, sizeof *box);
    pthread_condattr_t attributes;

    pthread_mutex_init(&box->mutex, NULL);
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&box->bell, &attributes);
    arena_defer(arena, close_mailbox, box);
    return box;
}

static void ring_and_unlock(struct mailbox *box)
{
    box->rings++;
    pthread_cond_broadcast(&box->bell);
    pthread_mutex_unlock(&box->mutex);
}

void mailbox_ring(struct mailbox *box)
{
    pthread_mutex_lock(&box->mutex);
    ring_and_unlock(box);
}

void mailbox_post(struct mailbox *box, enum letter kind, struct arena *arena, const void *contents)
{
    struct envelope *envelope = arena_alloc(arena, sizeof *envelope);

    envelope->arena = *arena;
    envelope->contents = contents;
    atomic_init(&envelope->readers, 1);
    *arena = (struct arena){ 0 };

    pthread_mutex_lock(&box->mutex);
    struct envelope *old = box->letters[kind];

    box->letters[kind] = envelope;
    ring_and_unlock(box);
    let_go(old);
}

const void *mailbox_read(struct mailbox *box, enum letter kind, struct arena *arena)
{
    pthread_mutex_lock(&box->mutex);
    struct envelope *envelope = box->letters[kind];

    if (envelope)
        atomic_fetch_add(&envelope->readers, 1);
    pthread_mutex_unlock(&box->mutex);
    arena_defer(arena, let_go, envelope);
    return envelope ? envelope->contents : NULL;
}

void mailbox_ask_cancel(struct mailbox *box, const char *tag)
{
    pthread_mutex_lock(&box->mutex);
    if (!texts_have(box->cancels, tag))
        LIST_ADD(&box->cancels_arena, box->cancels, text_copy(&box->cancels_arena, tag));
    ring_and_unlock(box);
}

struct texts mailbox_take_cancels(struct mailbox *box, struct arena *arena)
{
    struct texts tags = { 0 };

    pthread_mutex_lock(&box->mutex);
    FOR_EACH (tag, box->cancels)
        LIST_ADD(arena, tags, text_copy(arena, *tag));
    box->cancels = (struct texts){ 0 };
    arena_free(&box->cancels_arena);
    pthread_mutex_unlock(&box->mutex);
    return tags;
}

void mailbox_ask_listing(struct mailbox *box)
{
    pthread_mutex_lock(&box->mutex);
    if (box->listing_asked_at) {
        pthread_mutex_unlock(&box->mutex);
        return;
    }
    box->listing_asked_at = clock_steady();
    ring_and_unlock(box);
}

int64_t mailbox_listing_asked(struct mailbox *box, bool take)
{
    pthread_mutex_lock(&box->mutex);
    int64_t asked_at = box->listing_asked_at;

    box->listing_asked_at = take ? 0 : asked_at;
    pthread_mutex_unlock(&box->mutex);
    return asked_at;
}

int64_t mailbox_count_queries(struct mailbox *box, int64_t more)
{
    return atomic_fetch_add(&box->queries, more) + more;
}

void mailbox_wait(struct mailbox *box, uint64_t *heard, int64_t timeout_ms)
{
    int64_t deadline = clock_steady() + timeout_ms;
    struct timespec until = { deadline / SECOND_MS, deadline % SECOND_MS * 1000000 };

    pthread_mutex_lock(&box->mutex);
    while (box->rings == *heard && pthread_cond_timedwait(&box->bell, &box->mutex, &until) == 0)
        continue;
    *heard = box->rings;
    pthread_mutex_unlock(&box->mutex);
}
