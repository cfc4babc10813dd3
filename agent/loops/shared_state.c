/* A posted value never changes, and is reference-counted: a reader's reference lasts as long as its
 * arena. So a thread can work with old orders for as long as it needs, without a lock. */
#include "loops/shared_state.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

#include "berth/base/clock.h"
#include "berth/base/record.h"

struct slot_value {
    struct arena arena; /* has the contents, and this struct too */
    const void *contents;
    atomic_int readers; /* the slot itself counts as one */
};

struct shared_state {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    uint64_t wakeups;
    struct slot_value *slots[SHARED_SLOTS];
    json_t *sets[SHARED_SETS]; /* objects, of which only the keys matter */
    int64_t listing_asked_at;
    _Atomic int64_t counters[SHARED_COUNTERS];
};

static void release(void *object)
{
    struct slot_value *value = object;

    if (value && atomic_fetch_sub(&value->readers, 1) == 1) {
        struct arena arena = value->arena;

        arena_free(&arena);
    }
}

static void close_shared_state(void *object)
{
    struct shared_state *shared = object;

    for (int kind = 0; kind < SHARED_SLOTS; kind++)
        release(shared->slots[kind]);
}

struct shared_state *shared_state_open(struct arena *arena)
{
    struct shared_state *shared = arena_alloc(arena, sizeof *shared);
    pthread_condattr_t attributes;

    pthread_mutex_init(&shared->mutex, NULL);
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&shared->changed, &attributes);
    for (int set = 0; set < SHARED_SETS; set++)
        shared->sets[set] = json_keep(arena, json_object());
    arena_defer(arena, close_shared_state, shared);
    return shared;
}

static void wake_and_unlock(struct shared_state *shared)
{
    shared->wakeups++;
    pthread_cond_broadcast(&shared->changed);
    pthread_mutex_unlock(&shared->mutex);
}

void shared_state_wake(struct shared_state *shared)
{
    pthread_mutex_lock(&shared->mutex);
    wake_and_unlock(shared);
}

void shared_state_post(struct shared_state *shared, enum shared_slot kind, struct arena *arena,
                       const void *contents)
{
    struct slot_value *value = arena_alloc(arena, sizeof *value);

    value->arena = *arena;
    value->contents = contents;
    atomic_init(&value->readers, 1);
    *arena = (struct arena){ 0 };

    pthread_mutex_lock(&shared->mutex);
    struct slot_value *old = shared->slots[kind];

    shared->slots[kind] = value;
    wake_and_unlock(shared);
    release(old);
}

const void *shared_state_read(struct shared_state *shared, enum shared_slot kind,
                              struct arena *arena)
{
    pthread_mutex_lock(&shared->mutex);
    struct slot_value *value = shared->slots[kind];

    if (value)
        atomic_fetch_add(&value->readers, 1);
    pthread_mutex_unlock(&shared->mutex);
    arena_defer(arena, release, value);
    return value ? value->contents : NULL;
}

bool shared_state_has(struct shared_state *shared, enum shared_slot kind)
{
    pthread_mutex_lock(&shared->mutex);
    bool has = shared->slots[kind] && shared->slots[kind]->contents;

    pthread_mutex_unlock(&shared->mutex);
    return has;
}

void shared_state_add(struct shared_state *shared, enum shared_set set, const char *name)
{
    pthread_mutex_lock(&shared->mutex);
    json_object_set_new_nocheck(shared->sets[set], name, json_null());
    wake_and_unlock(shared);
}

void shared_state_remove(struct shared_state *shared, enum shared_set set, const char *name)
{
    pthread_mutex_lock(&shared->mutex);
    json_object_del(shared->sets[set], name);
    pthread_mutex_unlock(&shared->mutex);
}

static struct texts names_in(struct shared_state *shared, enum shared_set set, bool empties,
                             struct arena *arena)
{
    json_t *object = shared->sets[set];
    struct texts names = { 0 };

    pthread_mutex_lock(&shared->mutex);
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at))
        LIST_ADD(arena, names, text_copy(arena, json_object_iter_key(at)));
    if (empties && names.count > 0)
        json_object_clear(object);
    pthread_mutex_unlock(&shared->mutex);
    return names;
}

struct texts shared_state_take(struct shared_state *shared, enum shared_set set,
                               struct arena *arena)
{
    return names_in(shared, set, true, arena);
}

struct texts shared_state_copy(struct shared_state *shared, enum shared_set set,
                               struct arena *arena)
{
    return names_in(shared, set, false, arena);
}

void shared_state_ask_listing(struct shared_state *shared)
{
    pthread_mutex_lock(&shared->mutex);
    if (shared->listing_asked_at) {
        pthread_mutex_unlock(&shared->mutex);
        return;
    }
    shared->listing_asked_at = clock_steady();
    wake_and_unlock(shared);
}

int64_t shared_state_listing_asked(struct shared_state *shared, bool take)
{
    pthread_mutex_lock(&shared->mutex);
    int64_t asked_at = shared->listing_asked_at;

    shared->listing_asked_at = take ? 0 : asked_at;
    pthread_mutex_unlock(&shared->mutex);
    return asked_at;
}

int64_t shared_state_count(struct shared_state *shared, enum shared_counter counter, int64_t more)
{
    return atomic_fetch_add(&shared->counters[counter], more) + more;
}

void shared_state_wait(struct shared_state *shared, uint64_t *seen, int64_t timeout_ms)
{
    int64_t deadline = clock_steady() + timeout_ms;
    struct timespec until = { deadline / SECOND_MS, deadline % SECOND_MS * 1000000 };

    pthread_mutex_lock(&shared->mutex);
    while (shared->wakeups == *seen
           && pthread_cond_timedwait(&shared->changed, &shared->mutex, &until) == 0)
        continue;
    *seen = shared->wakeups;
    pthread_mutex_unlock(&shared->mutex);
}
