/* A choice is one offer, judged for one job set. This file has what the steps of ranking share. */
#ifndef SERVER_CORE_PLACEMENT_CHOICE_H
#define SERVER_CORE_PLACEMENT_CHOICE_H

#include "core/placement/readiness.h"

/* An offer that has returned a job this many times counts as having declined the job. That many
 * tries take about a day. */
#define MOST_RETURNS 180

/* One offer, as placement sees it for one job set. */
struct choice {
    struct choice_view view;
    const struct lab_agent *agent; /* NULL if the cluster has no offer for this user */
    struct allocation *allocation; /* NULL if unmetered */
    struct tariff tariff;
    int64_t hourly_price;
    bool fits;     /* the job fits the offer, leaving aside credit and earlier attempts */
    bool has_room; /* the job would start now, unless jobs that the site hides are ahead */

    /* The price, as a multiple of the agent's lowest price for that GPU model. */
    double price_ratio;

    struct readiness readiness;
    double wait_s;   /* a guess at the wait, if the job would queue */
    double keys[10]; /* choices sort by the first key that differs; lower is better */
};

struct choices {
    LIST_OF(struct choice);
};

/* One ranking of the offers. The last three members are preferences, which placement_rank() drops
 * if the set could not run with them. */
struct rank_context {
    struct arena *arena;
    const struct lab *lab;
    const struct job_set *set;
    int64_t outgrown_gb;    /* GPUs up to this size are ruled out */
    bool stays_with_inputs; /* the set must run where most of its inputs are */
    bool runs_anyway;       /* the set may run where one of its modules or files is missing */
};

/* Sets the choice's availability and reason. Always returns true, so that a check can end with
 * `return choice_conclude(...)`. */
PRINTF_LIKE(4)
bool choice_conclude(const struct rank_context *context, struct choice *choice,
                     enum availability availability, const char *format, ...);

/* Whether the attempt is on the choice's offer. */
bool choice_has(const struct choice *choice, const struct attempt *attempt);

/* Returns the set's last attempt on this offer that ended with OUTCOME, or NULL. COUNT gets the
 * number of such attempts. Attempts from before a `berth update` are left out, and so are those
 * that were declined for a missing module or file. A group's attempts that were queued together
 * count once. */
const struct attempt *choice_last_ended(const struct job_set *set, const struct choice *choice,
                                        enum outcome outcome, int *count);

/* The allocation that would pay for the choice's shape, or NULL. */
struct allocation *choice_payer(const struct rank_context *context, const struct choice_view *view);

/* Sets the choice's tariff and hourly price, by the most expensive offer whose nodes the job may
 * get: the choice's own, or one in the shape's `any_of`. Returns whether the prices of those offers
 * differ. */
bool choice_set_price(const struct rank_context *context, struct choice *choice);

/* Whether the shape's GPUs, with those that the agent's account already uses, would exceed the
 * site's limit for one user. */
bool choice_is_at_gpu_limit(const struct choice_view *view);

/* The nodes of this cluster that failed while they ran the job. */
struct texts nodes_that_failed(const struct rank_context *context, const char *cluster);

#endif
