#include "http/throttle.h"

#include <pthread.h>
#include <stdlib.h>

#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/base/limits.h"

#define MOST_BYTES (64 * MIB)
#define FEW_BYTES (16 * KIB) /* are not counted, so that uploads leave room for a poll */
#define MOST_FAILURES 60
#define FAILURES_LAST_MS (60 * SECOND_MS)
#define ADDRESSES 1024 /* those that collide have one share */
#define SECRETS 65536  /* those that collide are looked up more often */

/* A turn is a database connection. What strangers and members cannot take of the pool is left to
 * agents and to the server's own threads. Strangers are queued and never refused, since a good
 * token is a stranger's until it has been looked up. */
static const struct {
    unsigned turns_each, turns_together;
    int eighths; /* of the server's connections: how many requests one share may have open */
} allowances[CROWDS] = {
    [CROWD_STRANGERS] = { 2, 3, 0 },
    [CROWD_MEMBERS] = { 4, 10, 1 },
    [CROWD_AGENTS] = { 4, DB_POOL_SIZE, 6 },
};

struct known_secret {
    uint64_t tag;
    struct share *share;
};

struct shares {
    struct db *db;
    int64_t most_connections;
    sem_t turns[CROWDS];

    pthread_mutex_t mutex; /* for all below, and for each share's load and failures */
    struct arena arena;
    struct {
        LIST_OF(struct share *);
    } callers;
    struct share *addresses[ADDRESSES];
    struct known_secret secrets[SECRETS];
};

static void release_shares(void *object)
{
    arena_free(&((struct shares *)object)->arena);
}

struct shares *shares_new(struct arena *arena, struct db *db, int64_t most_connections)
{
    struct shares *shares = arena_alloc(arena, sizeof *shares);

    shares->db = db;
    shares->most_connections = most_connections;
    for (int crowd = 0; crowd < CROWDS; crowd++)
        sem_init(&shares->turns[crowd], 0, allowances[crowd].turns_together);
    pthread_mutex_init(&shares->mutex, NULL);
    arena_defer(arena, release_shares, shares);
    return shares;
}

static struct share *share_new(struct shares *shares, enum crowd crowd, int64_t user_id,
                               const char *user)
{
    struct share *share = arena_alloc(&shares->arena, sizeof *share);

    *share = (struct share){ crowd, user_id, text_copy(&shares->arena, user), .shares = shares };
    sem_init(&share->turns, 0, allowances[crowd].turns_each);
    return share;
}

/* The first 64 bits of the digest. */
static uint64_t hash_of(struct bytes data)
{
    struct arena arena = { 0 };
    uint64_t hash = strtoull(arena_copy(&arena, digest_of(&arena, data), 16), NULL, 16);

    arena_free(&arena);
    return hash;
}

struct share *share_of_address(struct shares *shares, struct bytes address)
{
    struct share **place = &shares->addresses[hash_of(address) % ADDRESSES];

    pthread_mutex_lock(&shares->mutex);
    struct share *share = *place = *place ? *place : share_new(shares, CROWD_STRANGERS, 0, NULL);

    pthread_mutex_unlock(&shares->mutex);
    return share;
}

struct share *share_of_caller(struct shares *shares, const struct caller *caller)
{
    enum crowd crowd = caller->agent_id ? CROWD_AGENTS : CROWD_MEMBERS;
    struct share *share = NULL;

    pthread_mutex_lock(&shares->mutex);
    FOR_EACH (each, shares->callers)
        if ((*each)->crowd == crowd && (*each)->user_id == caller->user_id)
            share = *each;
    if (!share) {
        share = share_new(shares, crowd, caller->user_id, caller->user);
        LIST_ADD(&shares->arena, shares->callers, share);
    }
    pthread_mutex_unlock(&shares->mutex);
    return share;
}

struct share *share_recall(struct shares *shares, const char *secret)
{
    uint64_t tag = hash_of(bytes_of(secret));

    pthread_mutex_lock(&shares->mutex);
    struct known_secret known = shares->secrets[tag % SECRETS];

    pthread_mutex_unlock(&shares->mutex);
    return known.tag == tag ? known.share : NULL;
}

void share_remember(struct shares *shares, const char *secret, struct share *share)
{
    uint64_t tag = hash_of(bytes_of(secret));

    pthread_mutex_lock(&shares->mutex);
    shares->secrets[tag % SECRETS] = (struct known_secret){ tag, share };
    pthread_mutex_unlock(&shares->mutex);
}

struct hold {
    struct share *share;
    struct load load;
};

static void release_hold(void *object)
{
    const struct hold *hold = object;
    struct share *share = hold->share;

    pthread_mutex_lock(&share->shares->mutex);
    share->load.requests -= hold->load.requests;
    share->load.bytes -= hold->load.bytes;
    pthread_mutex_unlock(&share->shares->mutex);
}

int share_hold(struct share *share, struct arena *arena, struct load load, struct error *err)
{
    int64_t most_requests = share->shares->most_connections * allowances[share->crowd].eighths / 8;

    load.bytes = load.bytes > FEW_BYTES ? load.bytes : 0;
    pthread_mutex_lock(&share->shares->mutex);
    bool too_many = most_requests && share->load.requests + load.requests > most_requests;
    bool too_much = load.bytes && share->load.bytes && share->load.bytes + load.bytes > MOST_BYTES;

    if (!too_many && !too_much) {
        share->load.requests += load.requests;
        share->load.bytes += load.bytes;
    }
    pthread_mutex_unlock(&share->shares->mutex);
    if (too_many)
        return fail(
            err, ERROR_BUSY,
            "you have %s open at the server, which is the limit; run fewer commands at once",
            text_counted(arena, most_requests, "request"));
    if (too_much)
        return fail(err, ERROR_BUSY,
                    "you have %s on the way to or from the server, which is the limit; try again",
                    format_bytes(arena, MOST_BYTES));
    arena_defer(arena, release_hold,
                arena_copy(arena, &(struct hold){ share, load }, sizeof(struct hold)));
    return 0;
}

static void await_turn(sem_t *turns)
{
    while (sem_wait(turns) < 0) /* a signal */
        continue;
}

int share_transaction(struct share *share, struct arena *arena, transaction_fn *body, void *context,
                      struct error *err)
{
    sem_t *of_crowd = &share->shares->turns[share->crowd];

    await_turn(&share->turns);
    await_turn(of_crowd);
    int result = db_transaction(share->shares->db, arena, body, context, err);

    sem_post(of_crowd);
    sem_post(&share->turns);
    return result;
}

int share_count_failure(struct share *share)
{
    int64_t now = clock_steady();

    pthread_mutex_lock(&share->shares->mutex);
    if (now >= share->forgiven_at) {
        share->failures = 0;
        share->forgiven_at = now + FAILURES_LAST_MS;
    }
    int64_t left_ms = ++share->failures > MOST_FAILURES ? share->forgiven_at - now : 0;

    pthread_mutex_unlock(&share->shares->mutex);
    return (int)DIVIDE_UP(left_ms, SECOND_MS);
}
