#include "api/report_scope.h"

#include "api/api.h"
#include "jobs/allocations.h"
#include "store/agents.h"

int find_allocation(struct request *req, struct allocation_key key, const struct allocation **found,
                    struct error *err)
{
    struct allocations allocations;
    struct texts accounts = { 0 };

    if (check_name("a cluster's name", key.cluster, err) < 0
        || store_cluster_find(req->tx, &key.cluster, err) < 0
        || allocations_load(req->tx, &allocations, err) < 0)
        return -1;
    FOR_EACH (allocation, allocations)
        if (text_equal(allocation->cluster, key.cluster) && allocation->account)
            LIST_ADD(req->arena, accounts, allocation->account);
    *found = allocation_named(allocations, key.cluster, key.account);
    if (!*found && !key.account && accounts.count == 1)
        *found = allocation_named(allocations, key.cluster, accounts.items[0]);
    if (!*found && accounts.count > 0)
        return fail(err, ERROR_NOT_FOUND, "name one of the accounts on %s: %s", key.cluster,
                    texts_join(req->arena, accounts, ", "));
    if (!*found)
        return fail(err, ERROR_NOT_FOUND, "%s has no such allocation; see `berth credits`",
                    key.cluster);
    return 0;
}

int read_report_scope(struct request *req, struct report_scope *scope, struct error *err)
{
    const struct allocation *allocation = NULL;
    struct allocation_key key = { 0 };

    *scope = (struct report_scope){ 0 };
    if (request_time(req, "since", FIRST_MOMENT, &scope->since, err) < 0
        || request_time(req, "until", LAST_MOMENT, &scope->until, err) < 0
        || read_cluster(req, &scope->cluster, err) < 0
        || request_query(req, "allocation", parse_allocation, &key, err) < 0
        || (key.cluster && find_allocation(req, key, &allocation, err) < 0))
        return -1;
    if (scope->until && scope->until < scope->since)
        return fail(err, ERROR_INVALID, "that period ends before it starts; check the dates");
    scope->allocation_id = allocation ? allocation->id : 0;
    return 0;
}
