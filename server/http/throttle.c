#include "http/throttle.h"

#include <pthread.h>
#include <stdlib.h>

#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/base/limits.h"

#define MOST_BYTES (64 * MIB)

/* A body or reply of up to this size is not counted, so that uploads cannot crowd out a poll. */
#define FEW_BYTES (16 * KIB)

#define MOST_FAILURES 60
#define FAILURES_LAST_MS (60 * SECOND_MS)
#define ADDRESSES 1024 /* buckets for addresses; addresses that collide share one */
#define SECRETS 65536  /* slots in the token cache; tokens that collide cost a query */

/* A database slot is the right to use one connection of the pool. Anonymous callers and members
 * together cannot take the whole pool, which leaves the rest to agents and to the server's own
 * threads. The number of anonymous requests is not limited, and they only wait for a slot, since a
 * request with a valid token is anonymous too until the token has been looked up. */
static const struct {
    unsigned db_slots_each, db_slots_together;
    int eighths; /* requests that a bucket may have open, in eighths of all connections */
} class_limits[CALLER_CLASSES] = {
    [CALLER_ANONYMOUS] = { 2, 3, 0 },
    [CALLER_MEMBER] = { 4, 10, 1 },
    [CALLER_AGENT] = { 4, DB_POOL_SIZE, 6 },
};

struct cache_entry {
    uint64_t tag;
    struct throttle_bucket *bucket;
};

struct throttle {
    struct db *db;
    int64_t most_connections;
    sem_t db_slots[CALLER_CLASSES];

    pthread_mutex_t mutex; /* guards all below, and each bucket's load and failures */
    struct arena arena;
    struct {
        LIST_OF(struct throttle_bucket *);
    } callers;
    struct throttle_bucket *addresses[ADDRESSES];
    struct cache_entry secrets[SECRETS];
};

static void release_throttle(void *object)
{
    arena_free(&((struct throttle *)object)->arena);
}

struct throttle *throttle_new(struct arena *arena, struct db *db, int64_t most_connections)
{
    struct throttle *throttle = arena_alloc(arena, sizeof *throttle);

    throttle->db = db;
    throttle->most_connections = most_connections;
    for (int caller_class = 0; caller_class < CALLER_CLASSES; caller_class++)
        sem_init(&throttle->db_slots[caller_class], 0,
                 class_limits[caller_class].db_slots_together);
    pthread_mutex_init(&throttle->mutex, NULL);
    arena_defer(arena, release_throttle, throttle);
    return throttle;
}

static struct throttle_bucket *bucket_new(struct throttle *throttle, enum caller_class caller_class,
                                          int64_t user_id, const char *user)
{
    struct throttle_bucket *bucket = arena_alloc(&throttle->arena, sizeof *bucket);

    *bucket = (struct throttle_bucket){ caller_class, user_id, text_copy(&throttle->arena, user),
                                        .throttle = throttle };
    sem_init(&bucket->db_slots, 0, class_limits[caller_class].db_slots_each);
    return bucket;
}

/* The first 64 bits of the digest. */
static uint64_t hash_of(struct bytes data)
{
    struct arena arena = { 0 };
    uint64_t hash = strtoull(arena_copy(&arena, digest_of(&arena, data), 16), NULL, 16);

    arena_free(&arena);
    return hash;
}

struct throttle_bucket *throttle_bucket_of_address(struct throttle *throttle, struct bytes address)
{
    struct throttle_bucket **slot = &throttle->addresses[hash_of(address) % ADDRESSES];

    pthread_mutex_lock(&throttle->mutex);
    struct throttle_bucket *bucket = *slot =
        *slot ? *slot : bucket_new(throttle, CALLER_ANONYMOUS, 0, NULL);

    pthread_mutex_unlock(&throttle->mutex);
    return bucket;
}

struct throttle_bucket *throttle_bucket_of_caller(struct throttle *throttle,
                                                  const struct caller *caller)
{
    enum caller_class caller_class = caller->agent_id ? CALLER_AGENT : CALLER_MEMBER;
    struct throttle_bucket *bucket = NULL;

    pthread_mutex_lock(&throttle->mutex);
    FOR_EACH (each, throttle->callers)
        if ((*each)->caller_class == caller_class && (*each)->user_id == caller->user_id)
            bucket = *each;
    if (!bucket) {
        bucket = bucket_new(throttle, caller_class, caller->user_id, caller->user);
        LIST_ADD(&throttle->arena, throttle->callers, bucket);
    }
    pthread_mutex_unlock(&throttle->mutex);
    return bucket;
}

struct throttle_bucket *throttle_cache_get(struct throttle *throttle, const char *secret)
{
    uint64_t tag = hash_of(bytes_of(secret));

    pthread_mutex_lock(&throttle->mutex);
    struct cache_entry known = throttle->secrets[tag % SECRETS];

    pthread_mutex_unlock(&throttle->mutex);
    return known.tag == tag ? known.bucket : NULL;
}

void throttle_cache_put(struct throttle *throttle, const char *secret,
                        struct throttle_bucket *bucket)
{
    uint64_t tag = hash_of(bytes_of(secret));

    pthread_mutex_lock(&throttle->mutex);
    throttle->secrets[tag % SECRETS] = (struct cache_entry){ tag, bucket };
    pthread_mutex_unlock(&throttle->mutex);
}

struct reservation {
    struct throttle_bucket *bucket;
    struct load load;
};

static void release_reservation(void *object)
{
    const struct reservation *reservation = object;
    struct throttle_bucket *bucket = reservation->bucket;

    pthread_mutex_lock(&bucket->throttle->mutex);
    bucket->load.requests -= reservation->load.requests;
    bucket->load.bytes -= reservation->load.bytes;
    pthread_mutex_unlock(&bucket->throttle->mutex);
}

int throttle_reserve(struct throttle_bucket *bucket, struct arena *arena, struct load load,
                     struct error *err)
{
    int64_t most_requests =
        bucket->throttle->most_connections * class_limits[bucket->caller_class].eighths / 8;

    load.bytes = load.bytes > FEW_BYTES ? load.bytes : 0;
    pthread_mutex_lock(&bucket->throttle->mutex);
    bool too_many = most_requests && bucket->load.requests + load.requests > most_requests;
    bool too_much =
        load.bytes && bucket->load.bytes && bucket->load.bytes + load.bytes > MOST_BYTES;

    if (!too_many && !too_much) {
        bucket->load.requests += load.requests;
        bucket->load.bytes += load.bytes;
    }
    pthread_mutex_unlock(&bucket->throttle->mutex);
    if (too_many)
        return fail(
            err, ERROR_BUSY,
            "you have %s open at the server, which is the limit; run fewer commands at once",
            text_counted(arena, most_requests, "request"));
    if (too_much)
        return fail(err, ERROR_BUSY,
                    "you have %s on the way to or from the server, which is the limit; try again",
                    format_bytes(arena, MOST_BYTES));
    arena_defer(
        arena, release_reservation,
        arena_copy(arena, &(struct reservation){ bucket, load }, sizeof(struct reservation)));
    return 0;
}

static void take_slot(sem_t *db_slots)
{
    while (sem_wait(db_slots) < 0) /* interrupted by a signal */
        continue;
}

int throttle_transaction(struct throttle_bucket *bucket, struct arena *arena, transaction_fn *body,
                         void *context, struct error *err)
{
    sem_t *class_slots = &bucket->throttle->db_slots[bucket->caller_class];

    take_slot(&bucket->db_slots);
    take_slot(class_slots);
    int result = db_transaction(bucket->throttle->db, arena, body, context, err);

    sem_post(class_slots);
    sem_post(&bucket->db_slots);
    return result;
}

int throttle_count_failed_login(struct throttle_bucket *bucket)
{
    int64_t now = clock_steady();

    pthread_mutex_lock(&bucket->throttle->mutex);
    if (now >= bucket->failures_reset_at) {
        bucket->failures = 0;
        bucket->failures_reset_at = now + FAILURES_LAST_MS;
    }
    int64_t left_ms = ++bucket->failures > MOST_FAILURES ? bucket->failures_reset_at - now : 0;

    pthread_mutex_unlock(&bucket->throttle->mutex);
    return (int)DIVIDE_UP(left_ms, SECOND_MS);
}
