/* A site's grant to the lab: who pays for a job, and whether it can. Amounts are millionths. */
#ifndef SERVER_CORE_CREDITS_ALLOCATION_H
#define SERVER_CORE_CREDITS_ALLOCATION_H

#include "berth/wire/views.h"

/* A site's figure that is older is still shown, and no longer acted on. */
#define SITE_BALANCE_LIFE_DAYS 7

struct allocation {
    int64_t id;
    const char *cluster;
    const char *account; /* NULL covers the accounts that have no allocation of their own */
    const char *unit;
    int64_t granted, spent, held; /* in this period; a debt from the last counts as spent */
    int64_t starts, expires;      /* expires is 0 for never */
    int64_t first_starts;         /* of its first period: it pays for no time before that */
    int64_t overdraft;

    const char *renew; /* the period after which it renews itself, or NULL */
    int64_t renew_amount, renew_by;
    int64_t renewed_at; /* the end of its last period; 0 in its first */

    int64_t recent, recent_since; /* what jobs have used of it lately */

    struct site_balance site; /* the site's own, */
    int64_t site_at;          /* as read then; or 0 */
    bool site_is_fresh;       /* enough to act on */
    int64_t site_outdated;    /* by this much, which jobs have used since */
    struct texts warnings;
};

struct allocations {
    LIST_OF(struct allocation);
};

extern const struct schema allocation_schema;

/* The allocation that pays for ACCOUNT's jobs on a cluster, or NULL. */
struct allocation *allocation_for(struct allocations allocations, const char *cluster,
                                  const char *account);

/* The one that names this account, or NULL. In any case: Slurm records an account in lower case,
 * and some balance commands print it in upper. */
struct allocation *allocation_named(struct allocations allocations, const char *cluster,
                                    const char *account);

/* A cluster with no allocation at all is unmetered. */
bool cluster_is_metered(struct allocations allocations, const char *cluster);

bool allocation_has_expired(const struct allocation *allocation, int64_t now);

/* What is neither spent nor held, by the ledger. */
int64_t allocation_unused(const struct allocation *allocation);

/* What the site has left less what the ledger has, holds and overdrafts aside; or NONE. */
int64_t allocation_difference(const struct allocation *allocation);

/* What is not spent, by the lower of the two. */
int64_t allocation_left(const struct allocation *allocation);

/* Why a job cannot be placed, and whether that will pass by itself. */
struct obstacle {
    const char *reason; /* NULL if there is none */
    enum availability availability;
};

/* For a job whose full time limit costs PRICE. */
struct obstacle allocation_obstacle(struct arena *arena, const struct allocation *allocation,
                                    int64_t price, int64_t time_s, int64_t now);

#endif
