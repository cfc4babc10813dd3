#include "store/credits.h"
#include "api/api.h"
#include "berth/clock.h"
#include "berth/gpu.h"
#include "berth/limits.h"
#include "store/agents.h"

static bool has_expired(const struct allocation *allocation)
{
    return allocation->expires && allocation->expires <= clock_now();
}

static int64_t unused(const struct allocation *allocation)
{
    return allocation->granted - allocation->spent - allocation->held;
}

static struct balance balance_of(const struct allocation *allocation)
{
    return (struct balance){
        .cluster = allocation->cluster,
        .account = allocation->account,
        .unit = allocation->unit,
        .granted = allocation->granted,
        .spent = allocation->spent,
        .held = allocation->held,
        .available = has_expired(allocation) ? MIN(0, unused(allocation)) : unused(allocation),
        .site_balance = NONE,
        .expires = allocation->expires,
    };
}

/* GET /v1/credits */
int api_balance_list(struct request *req, struct error *err)
{
    struct balances balances = { 0 };
    struct allocations allocations;

    if (store_allocation_list(req->tx, &allocations, err) < 0)
        return -1;
    FOR_EACH (allocation, allocations)
        LIST_ADD(req->arena, balances, balance_of(allocation));
    return reply_list(req, &balance_schema, &balances);
}

static int read_grant(struct request *req, struct grant *grant, struct error *err)
{
    if (request_body(req, &grant_schema, grant, err) < 0
        || check_name("a cluster's name", grant->cluster, err) < 0
        || (grant->account && check_name("an account", grant->account, err) < 0)
        || (grant->unit && check_name("a unit", grant->unit, err) < 0))
        return -1;
    if (grant->amount == NONE)
        return fail(err, ERROR_INVALID, "a grant needs an amount");
    if (grant->expires && grant->expires < clock_now())
        return fail(err, ERROR_INVALID, "that grant would have expired already; check the date");
    return store_cluster_find(req->tx, &grant->cluster, err);
}

static int check_grant(struct arena *arena, const struct grant *grant,
                       const struct allocation *allocation, struct error *err)
{
    int64_t total = allocation->granted + grant->amount;

    if (grant->unit && !text_equal(grant->unit, allocation->unit))
        return fail(err, ERROR_CONFLICT, "that allocation is counted in %s, not in %s",
                    allocation->unit, grant->unit);
    if (total < 0)
        return fail(err, ERROR_REFUSED, "that would take back more than the %s %s ever granted",
                    format_amount(arena, allocation->granted), allocation->unit);
    if (total > LIMIT_AMOUNT * MILLION)
        return fail(err, ERROR_TOO_LARGE, "an allocation can have at most %s credits",
                    format_integer(arena, LIMIT_AMOUNT));
    return 0;
}

/* A grant after the expiry starts a new period. What the old one left unused is written off. */
static int renew(struct request *req, const struct grant *grant, struct error *err)
{
    struct allocations allocations;

    if (db_lock(req->tx, err) < 0 || store_allocation_list(req->tx, &allocations, err) < 0)
        return -1;
    const struct allocation *old = allocation_for(allocations, grant->cluster, grant->account);

    if (!old || !text_equal(old->account, grant->account) || !has_expired(old))
        return 0;
    if (!grant->expires)
        return fail(err, ERROR_CONFLICT,
                    "that allocation has expired; to renew it, give the new grant --expires");
    struct entry write_off = { ENTRY_GRANT, old->id, -unused(old), req->caller.user_id };

    return write_off.amount < 0 ? store_entry_add(req->tx, &write_off, err) : 0;
}

/* POST /v1/credits/grants */
int api_grant(struct request *req, struct error *err)
{
    struct allocation allocation;
    struct grant grant;

    if (read_grant(req, &grant, err) < 0 || renew(req, &grant, err) < 0
        || store_allocation_put(req->tx, &grant, &allocation, err) < 0
        || check_grant(req->arena, &grant, &allocation, err) < 0)
        return -1;
    struct entry entry = { ENTRY_GRANT, allocation.id, grant.amount, req->caller.user_id };

    if (store_entry_add(req->tx, &entry, err) < 0
        || news_publish(req->tx, TOPIC_PLACEMENT, err) < 0)
        return -1;
    allocation.granted += grant.amount;
    struct balance balance = balance_of(&allocation);

    return reply_record(req, 201, &balance_schema, &balance);
}

/* GET /v1/credits/rates */
int api_rate_list(struct request *req, struct error *err)
{
    struct rates rates, shown = { 0 };
    const char *cluster;

    if (read_cluster(req, &cluster, err) < 0 || store_rate_list(req->tx, &rates, err) < 0)
        return -1;
    FOR_EACH (rate, rates)
        if (!cluster || text_equal(rate->cluster, cluster))
            LIST_ADD(req->arena, shown, *rate);
    return reply_list(req, &rate_schema, &shown);
}

static bool is_rate(int64_t amount)
{
    return amount == NONE || (amount >= 0 && amount <= LIMIT_RATE * MILLION);
}

static int read_rate(struct request *req, struct rate *rate, struct error *err)
{
    if (request_body(req, &rate_schema, rate, err) < 0
        || check_name("a cluster's name", rate->cluster, err) < 0
        || (rate->gpu && check_name("a GPU model", rate->gpu, err) < 0))
        return -1;
    if (!is_rate(rate->gpu_hour) || !is_rate(rate->cpu_hour)
        || (rate->gpu_hour == NONE && rate->cpu_hour == NONE))
        return fail(err, ERROR_INVALID,
                    "a rate needs a price per GPU-hour or CPU-hour, from 0 to %s",
                    format_integer(req->arena, LIMIT_RATE));
    rate->gpu = rate->gpu ? gpu_model_name(req->arena, rate->gpu) : NULL;
    return store_cluster_find(req->tx, &rate->cluster, err);
}

/* POST /v1/credits/rates */
int api_rate_set(struct request *req, struct error *err)
{
    struct rate rate;

    if (read_rate(req, &rate, err) < 0 || store_rate_put(req->tx, &rate, err) < 0
        || news_publish(req->tx, TOPIC_PLACEMENT, err) < 0)
        return -1;
    return reply_record(req, 200, &rate_schema, &rate);
}

/* GET /v1/credits/ledger */
int api_ledger(struct request *req, struct error *err)
{
    int64_t before = 0, limit = LIMIT_PAGE;
    struct entry_views entries;
    const char *cluster;

    if (read_cluster(req, &cluster, err) < 0
        || request_query(req, "before", parse_natural, &before, err) < 0
        || request_query(req, "limit", parse_page_size, &limit, err) < 0
        || store_entry_list(req->tx, cluster, before, limit, &entries, err) < 0)
        return -1;
    return reply_list(req, &entry_view_schema, &entries);
}
