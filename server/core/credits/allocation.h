/* An allocation is the credit that a site has granted the lab. These functions say which allocation
 * pays for a job, and whether it can. Amounts are millionths of its unit. */
#ifndef SERVER_CORE_CREDITS_ALLOCATION_H
#define SERVER_CORE_CREDITS_ALLOCATION_H

#include "berth/wire/views.h"

/* A site balance that is older than this is still shown, but no longer limits jobs. */
#define SITE_BALANCE_LIFE_DAYS 7

struct allocation {
    int64_t id;
    const char *cluster;
    const char *account; /* NULL covers the accounts that have no allocation of their own */
    const char *unit;

    /* In this period. A debt from the previous period counts as spent. */
    int64_t granted, spent, held;

    int64_t starts, expires; /* expires is 0 for never */
    int64_t first_starts;    /* the start of its first period; it pays for no earlier time */
    int64_t overdraft;

    const char *renew; /* "month", "quarter" or "year" if it renews itself; else NULL */
    const char *zone;  /* in which a renewal keeps the expiry's time of day; NULL for UTC */
    int64_t renew_amount, renew_by;
    int64_t renewed_at; /* the end of its previous period; 0 in its first period */

    int64_t recent, recent_since; /* what jobs have used since recent_since, for the forecast */

    struct site_balance site; /* the balance that the site itself reports */
    int64_t site_at;          /* when an agent read that balance; 0 if there is none */
    bool site_is_fresh;       /* that balance is recent enough to limit jobs */
    int64_t site_outdated;    /* what jobs have used since site_at */
    struct texts warnings;
};

struct allocations {
    LIST_OF(struct allocation);
};

extern const struct schema allocation_schema;

/* The allocation that pays for ACCOUNT's jobs on a cluster, or NULL. */
struct allocation *allocation_for(struct allocations allocations, const char *cluster,
                                  const char *account);

/* The allocation that names exactly this account, or NULL. Letter case is ignored: Slurm records an
 * account in lower case, and some balance commands print it in upper case. */
struct allocation *allocation_named(struct allocations allocations, const char *cluster,
                                    const char *account);

/* A cluster with no allocation at all is unmetered. */
bool cluster_is_metered(struct allocations allocations, const char *cluster);

bool allocation_has_expired(const struct allocation *allocation, int64_t now);

/* What is neither spent nor held, by the ledger. */
int64_t allocation_unused(const struct allocation *allocation);

/* The balance that the site reports, minus the ledger's balance. Holds and overdrafts count on
 * neither side. Returns NONE without a fresh site balance. */
int64_t allocation_difference(const struct allocation *allocation);

/* What is not spent, by the ledger or by a fresh site balance, whichever is lower. */
int64_t allocation_left(const struct allocation *allocation);

/* The highest price that allocation_obstacle() would let through now. It includes the overdraft. */
int64_t allocation_usable(const struct allocation *allocation, int64_t now);

/* Whether a fresh site balance lets jobs hold less than the ledger would. */
bool allocation_is_limited_by_site(const struct allocation *allocation);

/* Why a job cannot be placed. AVAILABILITY_WAIT means that the obstacle will pass by itself, and
 * AVAILABILITY_NEVER that it will not. */
struct obstacle {
    const char *reason; /* NULL if there is none */
    enum availability availability;
};

/* Why the allocation cannot pay now for a job whose full time limit, TIME_S, costs PRICE. */
struct obstacle allocation_obstacle(struct arena *arena, const struct allocation *allocation,
                                    int64_t price, int64_t time_s, int64_t now);

#endif
