/* What keeps one caller from crowding out the rest. Each member has a share of the server, their
 * agents together have another, and so have the strangers at each address. */
#ifndef SERVER_HTTP_THROTTLE_H
#define SERVER_HTTP_THROTTLE_H

#include <semaphore.h>

#include "store/access.h"

enum crowd {
    CROWD_STRANGERS, /* whoever has not shown a good token */
    CROWD_MEMBERS,
    CROWD_AGENTS,
    CROWDS
};

struct load {
    int64_t requests;
    int64_t bytes; /* of bodies and replies in memory */
};

/* It lasts as long as the server. */
struct share {
    enum crowd crowd;
    int64_t user_id;
    const char *user;
    int64_t connections; /* connections.c counts these */

    /* The rest is private. */
    struct shares *shares;
    sem_t turns;
    struct load load;
    int64_t failures, forgiven_at;
};

struct shares *shares_new(struct arena *arena, struct db *db, int64_t most_connections);

struct share *share_of_address(struct shares *shares, struct bytes address);
struct share *share_of_caller(struct shares *shares, const struct caller *caller);

/* Whose share a token or a session had last time, or NULL. That saves a query, and proves nothing:
 * it may have been revoked since. Remember NULL to forget it. */
struct share *share_recall(struct shares *shares, const char *secret);
void share_remember(struct shares *shares, const char *secret, struct share *share);

/* Counts LOAD against the share until the arena is freed, or fails at once if it has no room. */
int share_hold(struct share *share, struct arena *arena, struct load load, struct error *err);

/* db_transaction(), when it is this share's turn. */
int share_transaction(struct share *share, struct arena *arena, transaction_fn *body, void *context,
                      struct error *err);

/* Counts a failed login. If there were too many, returns how many seconds that lasts; else 0. */
int share_count_failure(struct share *share);

#endif
