/* Allocations: their balances, grants and ledger, and the site balances that agents report. */
#include "store/credits.h"
#include "api/api.h"
#include "api/report_scope.h"
#include "berth/base/clock.h"
#include "berth/base/limits.h"
#include "jobs/allocations.h"
#include "jobs/lab.h"
#include "store/agents.h"
#include "store/ledger.h"
#include "store/rates.h"
#include "store/zones.h"

/* The balance of the allocation ID, or for 0 the balances of all allocations. */
static int read_balances(struct request *req, int64_t id, struct balances *balances,
                         struct error *err)
{
    struct allocations allocations;
    struct rates rates;

    *balances = (struct balances){ 0 };
    if (allocations_load(req->tx, &allocations, err) < 0
        || store_rate_list(req->tx, &rates, err) < 0)
        return -1;
    FOR_EACH (allocation, allocations) {
        const char *unit = price_foreign_unit(rates, allocation);

        if (unit)
            LIST_ADD(req->arena, allocation->warnings,
                     text_format(req->arena,
                                 "the site's rates are in %s, not in %s, so a GPU-hour costs 1; "
                                 "`berth credits rate` sets another price",
                                 unit, allocation->unit));
        if (id && allocation->id != id)
            continue;
        struct balance balance = allocation_balance(allocation, clock_now());

        if (store_period_details(req->tx, allocation->id, &balance.period, err) < 0)
            return -1;
        LIST_ADD(req->arena, *balances, balance);
    }
    return 0;
}

/* Wakes placement, and replies with the balance of the allocation ID, which the handler has
 * changed. */
static int reply_balance(struct request *req, int64_t id, struct error *err)
{
    struct balances balances;

    if (pubsub_publish(req->tx, TOPIC_PLACEMENT, err) < 0
        || read_balances(req, id, &balances, err) < 0)
        return -1;
    return reply_record(req, 201, &balance_schema, balances.items);
}

/* GET /v1/credits */
int api_balance_list(struct request *req, struct error *err)
{
    struct balances balances;

    if (read_balances(req, 0, &balances, err) < 0)
        return -1;
    return reply_list(req, &balance_schema, &balances);
}

static int read_grant(struct request *req, struct grant *grant, struct error *err)
{
    if (request_body(req, &grant_schema, grant, err) < 0
        || check_name("a cluster's name", grant->cluster, err) < 0
        || (grant->account && check_name("an account", grant->account, err) < 0)
        || (grant->unit && check_name("a unit", grant->unit, err) < 0)
        || (grant->renew && parse_renewal(req->arena, grant->renew, &grant->renew, err) < 0))
        return -1;
    if (grant->amount == NONE)
        return fail(err, ERROR_INVALID, "a grant needs an amount");
    if (grant->overdraft != NONE && grant->overdraft < 0)
        return fail(err, ERROR_INVALID, "an overdraft is how far below zero it may go: 0 or more");
    if (grant->expires && grant->expires < clock_now())
        return fail(err, ERROR_INVALID, "that grant would have expired already; check the date");
    return store_cluster_find(req->tx, &grant->cluster, err);
}

/* The unit in which the profiles price the offers that a grant covers, if they agree on one unit.
 * Else the OLD allocation's unit, or the default. */
static const char *profiles_unit(struct arena *arena, const struct lab *lab,
                                 const struct grant *grant, const struct allocation *old)
{
    struct texts units = { 0 };

    FOR_EACH (agent, lab->agents) {
        FOR_EACH (offer, agent->survey.offers) {
            const char *unit = price_unit(lab->rates, grant->cluster, offer);

            if (unit && text_equal(agent->cluster, grant->cluster)
                && (!grant->account || !offer->account || text_equal(offer->account, grant->account)
                    || text_equal(offer->default_account, grant->account)
                    || texts_have(offer->accounts, grant->account)))
                texts_add_once(arena, &units, unit);
        }
    }
    return units.count == 1 ? units.items[0] : text_or(old->unit, DEFAULT_UNIT);
}

/* POST /v1/credits/grants */
int api_grant(struct request *req, struct error *err)
{
    struct grant grant;
    struct lab lab;

    if (read_grant(req, &grant, err) < 0 || db_lock(req->tx, err) < 0
        || lab_load(req->tx, 0, &lab, err) < 0)
        return -1;
    int knows_zone = grant.zone ? store_zone_exists(req->tx, grant.zone, err) : 0;

    if (knows_zone < 0)
        return -1;
    grant.zone = knows_zone ? grant.zone : NULL;
    const struct allocation *found =
        allocation_named(lab.allocations, grant.cluster, grant.account);
    struct allocation old = found ? *found : (struct allocation){ 0 };

    grant.account = text_or(old.account, grant.account);
    if (!grant.unit)
        grant.unit =
            allocation_is_empty(&old) ? profiles_unit(req->arena, &lab, &grant, &old) : old.unit;
    struct grant_changes changes = grant_plan(&grant, &old, req->caller.user_id, lab.now);

    if (grant_check(req->arena, &grant, &old, lab.now, err) < 0
        || allocation_change(req->tx, &changes, err) < 0)
        return -1;
    return reply_balance(req, changes.allocation.id, err);
}

/* POST /v1/credits/accept. Brings an allocation to the site's own balance: by a charge if the site
 * shows less, and by a grant if it shows more. */
int api_accept(struct request *req, struct error *err)
{
    const struct allocation *allocation;
    struct allocation_key key;

    if (request_body(req, &allocation_key_schema, &key, err) < 0 || db_lock(req->tx, err) < 0
        || find_allocation(req, key, &allocation, err) < 0)
        return -1;
    int64_t difference = allocation_difference(allocation);

    if (difference == NONE)
        return fail(
            err, ERROR_CONFLICT,
            "no agent has read the site's balance for that allocation lately; see `balance` "
            "in its profile, and `berth-agent check`");
    struct entry entry = { difference < 0 ? ENTRY_CHARGE : ENTRY_GRANT, allocation->id,
                           MAX(difference, -difference), req->caller.user_id };

    entry.note = text_format(req->arena, NOTE_ACCEPTED "%s",
                             format_amount(req->arena, allocation->site.available));

    if (entry.amount + MAX(allocation->granted, allocation->spent) > LIMIT_AMOUNT * MILLION)
        return fail(err, ERROR_TOO_LARGE, "that difference is more than an allocation can have");
    if (difference != 0 && store_entry_add(req->tx, &entry, err) < 0)
        return -1;
    return reply_balance(req, allocation->id, err);
}

static int parse_account(struct arena *arena, const char *text, void *out, struct error *err)
{
    return *text ? parse_name(arena, text, out, err) : 0;
}

/* GET /v1/credits/days */
int api_credit_days(struct request *req, struct error *err)
{
    const struct allocation *allocation;
    struct allocation_key key = { 0 };
    struct day_views days;
    const char *zone;

    if (read_cluster(req, &key.cluster, err) < 0
        || request_query(req, "account", parse_account, &key.account, err) < 0
        || find_allocation(req, key, &allocation, err) < 0 || request_zone(req, &zone, err) < 0
        || store_allocation_days(req->tx, allocation->id, zone, &days, err) < 0)
        return -1;
    return reply_list(req, &day_view_schema, &days);
}

/* GET /v1/credits/ledger */
int api_ledger(struct request *req, struct error *err)
{
    int64_t before = 0, limit = LIMIT_PAGE;
    struct entry_views entries;
    struct report_scope scope;

    if (read_report_scope(req, &scope, err) < 0
        || request_query(req, "before", parse_natural, &before, err) < 0
        || request_query(req, "limit", parse_page_size, &limit, err) < 0
        || store_entry_list(req->tx, &scope, before, limit, &entries, err) < 0)
        return -1;
    return reply_list(req, &entry_view_schema, &entries);
}

/* GET /v1/credits/statements */
int api_statement_list(struct request *req, struct error *err)
{
    struct statements statements;
    struct report_scope scope;

    if (read_report_scope(req, &scope, err) < 0
        || store_statements(req->tx, &scope, &statements, err) < 0)
        return -1;
    return reply_list(req, &statement_schema, &statements);
}

/* POST /v1/agent/balances */
int api_balance_report(struct request *req, struct error *err)
{
    struct balance_report report;

    if (request_body(req, &balance_report_schema, &report, err) < 0
        || balance_report_check(&report, err) < 0
        || store_balance_report_put(req->tx, req->caller.agent_id, &report, err) < 0
        || pubsub_publish(req->tx, TOPIC_PLACEMENT, err) < 0)
        return -1;
    return reply_nothing(req);
}
