/* Keeps one caller from crowding out the rest. Every request counts against a bucket, which limits
 * open requests, bytes in memory and database connections. Each member has a bucket, that member's
 * agents together have another, and the anonymous callers at each address share one. */
#ifndef SERVER_HTTP_THROTTLE_H
#define SERVER_HTTP_THROTTLE_H

#include <semaphore.h>

#include "store/access.h"

enum caller_class {
    CALLER_ANONYMOUS, /* whoever has not shown a valid token */
    CALLER_MEMBER,
    CALLER_AGENT,
    CALLER_CLASSES
};

struct load {
    int64_t requests;
    int64_t bytes; /* of bodies and replies in memory */
};

/* What one caller is using of the server. A bucket lasts as long as the server. */
struct throttle_bucket {
    enum caller_class caller_class;
    int64_t user_id;
    const char *user;
    int64_t connections; /* connections.c counts these */

    /* The rest is private. */
    struct throttle *throttle;
    sem_t db_slots;
    struct load load;
    int64_t failures, failures_reset_at;
};

struct throttle *throttle_new(struct arena *arena, struct db *db, int64_t most_connections);

struct throttle_bucket *throttle_bucket_of_address(struct throttle *throttle, struct bytes address);
struct throttle_bucket *throttle_bucket_of_caller(struct throttle *throttle,
                                                  const struct caller *caller);

/* A cache of the bucket that a token or a session had last time; NULL if it is not known. A hit
 * saves a query but authenticates nobody, since the token may have been revoked since. Put NULL to
 * forget a token. */
struct throttle_bucket *throttle_cache_get(struct throttle *throttle, const char *secret);
void throttle_cache_put(struct throttle *throttle, const char *secret,
                        struct throttle_bucket *bucket);

/* Counts LOAD against the bucket until the arena is freed. Fails at once with ERROR_BUSY if the
 * bucket has no room. */
int throttle_reserve(struct throttle_bucket *bucket, struct arena *arena, struct load load,
                     struct error *err);

/* Waits for a database slot of the bucket and of its class, and then calls db_transaction(). */
int throttle_transaction(struct throttle_bucket *bucket, struct arena *arena, transaction_fn *body,
                         void *context, struct error *err);

/* Counts a failed login. If the bucket has had too many, returns the seconds until its count is
 * reset; else 0. */
int throttle_count_failed_login(struct throttle_bucket *bucket);

#endif
