/* Allocations, budgets and usage, as the API has them. Credit and GPU-hours are amounts: whole
 * numbers of millionths. */
#ifndef BERTH_MODEL_CREDITS_H
#define BERTH_MODEL_CREDITS_H

#include "berth/model/rate.h"

/* What will become of an allocation, at its present pace of spending. */
enum outlook {
    OUTLOOK_UNKNOWN, /* too little has been spent to tell */
    OUTLOOK_NOT_STARTED,
    OUTLOOK_EXPIRED,
    OUTLOOK_USED_UP,
    OUTLOOK_RUNS_OUT,
    OUTLOOK_EXPIRES_UNUSED,
    OUTLOOK_LASTS /* for over ten years */
};

/* What explains a period's figures, beside its grants and its jobs. */
struct period_details {
    int64_t debt;        /* carried over from the previous period; part of `spent` */
    int64_t adjustments; /* charged by `berth credits accept`; part of `spent` */
    int64_t written_off; /* at the end of the previous period */
};

/* The state of one allocation, which is the lab's credit in one account on one cluster. */
struct balance {
    const char *cluster, *account, *unit;
    int64_t granted, spent, held, available, overdraft;
    int64_t starts, expires;
    const char *renew;    /* "month", "quarter", "year" or NULL */
    int64_t renew_amount; /* or NONE */
    int64_t renewed_at;   /* when the previous period expired; 0 in the first period */
    struct period_details period;

    int64_t usable;       /* the highest price at which a job would be placed now */
    bool limited_by_site; /* the site's balance allows less than the ledger does */

    int64_t site_balance, site_balance_at; /* NONE and 0 if the site has reported no balance */
    int64_t difference;                    /* the site's balance less the ledger's, or NONE */

    enum outlook outlook;
    int64_t unspent; /* by the ledger or the site, whichever is lower; the forecast starts there */
    int64_t burn_per_day;
    int64_t runs_out;       /* when the credit will be used up; 0 if it lasts */
    int64_t expires_unused; /* the credit that would expire unused, or NONE */
    struct texts warnings;
};

struct balances {
    LIST_OF(struct balance);
};

/* An admin's grant of credit to an allocation. A setting that the grant leaves out stays as it
 * was. */
struct grant {
    const char *cluster, *account, *unit;
    int64_t amount, starts, expires;
    int64_t overdraft; /* or NONE */
    const char *renew; /* "month", "quarter", "year" or "never" */
    const char *zone;  /* in which `expires` was given, such as Europe/Riga; or NULL */
};

/* Parses a grant's `renew`, into a const char *. */
parse_fn parse_renewal;

/* Names an allocation. */
struct allocation_key {
    const char *cluster, *account;
};

/* Parses "CLUSTER" or "CLUSTER/ACCOUNT", into a struct allocation_key. */
parse_fn parse_allocation;

/* The text that parse_allocation() reads; NULL for a key without a cluster. */
const char *format_allocation(struct arena *arena, struct allocation_key key);

/* Names a rate that an admin set. If `gpu` is NULL, it names all the rates of the cluster. */
struct rate_key {
    const char *cluster, *gpu;
};

/* One entry of the ledger. */
struct entry_view {
    int64_t id, at;
    const char *cluster, *account, *kind;
    int64_t amount;
    const char *unit;
    int64_t job; /* or NONE */
    const char *user, *note;
    const char *category; /* "renewal", "write-off" or "adjustment"; else the kind */
};

struct entry_views {
    LIST_OF(struct entry_view);
};

/* The totals of an allocation's ledger between two times. Holds are left out.
 * closing = opening + granted + adjusted - charged - written_off */
struct statement {
    const char *cluster, *account, *unit;
    int64_t opening, granted, adjusted, charged, written_off, closing;
    int64_t used; /* the cost in the usage report, which does not split a run between periods */
};

struct statements {
    LIST_OF(struct statement);
};

/* An allocation's running totals, at the end of a day. */
struct day_view {
    const char *day;
    int64_t granted, spent;
};

struct day_views {
    LIST_OF(struct day_view);
};

/* The balance of one account, as the site's own command prints it. */
struct site_balance {
    const char *account, *unit; /* NULL where the site does not say */
    int64_t available;
    int64_t reserved;     /* for running jobs, and already taken off `available`; or NONE */
    int64_t credit_limit; /* the overdraft that `available` includes; or NONE */
};

struct site_balances {
    LIST_OF(struct site_balance);
};

/* An agent's report of its site's balances. If it reports a problem, the server keeps the balances
 * of the agent's earlier report. */
struct balance_report {
    struct site_balances figures;
    const char *problem;
};

int balance_report_check(const struct balance_report *report, struct error *err);

enum budget_period {
    PER_TOTAL,
    PER_MONTH
};

extern const char *const period_names[];

/* A limit on the GPU-hours of a user or of a project. */
struct budget {
    const char *user, *project;
    enum budget_period per;
    int64_t gpu_hours; /* NONE removes the budget */
    int64_t used, held, available;
};

struct budgets {
    LIST_OF(struct budget);
};

enum grouping {
    BY_USER,
    BY_PROJECT,
    BY_CLUSTER,
    BY_GPU,
    BY_MONTH
};

extern const char *const grouping_names[];

/* These parse into an enum budget_period and an enum grouping, in that order. */
parse_fn parse_period, parse_grouping;

struct cost {
    const char *unit;
    int64_t amount;
};

struct usage {
    const char *key; /* NULL for jobs without a project, or without GPUs */
    int64_t gpu_hours, idle_gpu_hours;
    struct {
        LIST_OF(struct cost);
    } costs;
};

struct usages {
    LIST_OF(struct usage);
};

struct usage_report {
    struct usages rows;
    struct usage total; /* its costs have every unit that a row has */
};

extern const struct schema balance_schema, grant_schema, allocation_key_schema, rate_key_schema,
    entry_view_schema, day_view_schema, site_balance_schema, balance_report_schema,
    new_budget_schema, budget_schema, usage_schema, usage_report_schema, period_details_schema,
    statement_schema;

#endif
