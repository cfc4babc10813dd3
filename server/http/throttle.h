/* What keeps one caller from crowding out the rest. Each member has a share of the server, their
 * agents together have another, and so have the strangers at each address. */
#ifndef SERVER_HTTP_THROTTLE_H
#define SERVER_HTTP_THROTTLE_H

#include <semaphore.h>

#include "store/access.h"

enum caller_class {
    CALLER_ANONYMOUS, /* whoever has not shown a good token */
    CALLER_MEMBER,
    CALLER_AGENT,
    CALLER_CLASSES
};

struct load {
    int64_t requests;
    int64_t bytes; /* of bodies and replies in memory */
};

/* It lasts as long as the server. */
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

/* Whose share a token or a session had last time, or NULL. That saves a query, and proves nothing:
 * it may have been revoked since. Remember NULL to forget it. */
struct throttle_bucket *throttle_cache_get(struct throttle *throttle, const char *secret);
void throttle_cache_put(struct throttle *throttle, const char *secret,
                        struct throttle_bucket *bucket);

/* Counts LOAD against the share until the arena is freed, or fails at once if it has no room. */
int throttle_reserve(struct throttle_bucket *bucket, struct arena *arena, struct load load,
                     struct error *err);

/* db_transaction(), when it is this share's turn. */
int throttle_transaction(struct throttle_bucket *bucket, struct arena *arena, transaction_fn *body,
                         void *context, struct error *err);

/* Counts a failed login. If there were too many, returns how many seconds that lasts; else 0. */
int throttle_count_failed_login(struct throttle_bucket *bucket);

#endif
