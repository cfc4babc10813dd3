/* What members and projects have used, and their budgets. */
#include "store/usage.h"
#include "api/api.h"
#include "api/report_scope.h"
#include "jobs/lab.h"
#include "store/users.h"

static int read_usage(struct request *req, struct usages *usages, struct error *err)
{
    struct usage_filter filter = { BY_USER };
    const char *user = NULL;

    if (request_query(req, "by", parse_grouping, &filter.by, err) < 0
        || read_report_scope(req, &filter.scope, err) < 0
        || request_query(req, "project", parse_name, &filter.project, err) < 0
        || request_query(req, "user", parse_name, &user, err) < 0
        || (user && store_user_find(req->tx, user, &filter.user_id, err) < 0))
        return -1;
    return store_usage(req->tx, &filter, usages, err);
}

/* GET /v1/usage */
int api_usage(struct request *req, struct error *err)
{
    struct usages usages;

    return read_usage(req, &usages, err) < 0 ? -1 : reply_list(req, &usage_schema, &usages);
}

/* GET /v1/usage/report */
int api_usage_report(struct request *req, struct error *err)
{
    struct usage_report report;

    if (read_usage(req, &report.rows, err) < 0)
        return -1;
    report.total = usage_total(req->arena, report.rows);
    return reply_record(req, 200, &usage_report_schema, &report);
}

/* GET /v1/credits/budgets */
int api_budget_list(struct request *req, struct error *err)
{
    struct budgets budgets;

    if (budgets_load(req->tx, &budgets, err) < 0)
        return -1;
    return reply_list(req, &budget_schema, &budgets);
}

static int read_budget(struct request *req, struct budget *budget, int64_t *user_id,
                       struct error *err)
{
    if (request_body(req, &new_budget_schema, budget, err) < 0)
        return -1;
    if (!budget->user == !budget->project)
        return fail(err, ERROR_INVALID, "a budget is for either a user or a project");
    if (budget->gpu_hours != NONE && budget->gpu_hours < 0)
        return fail(err, ERROR_INVALID, "a budget is 0 GPU-hours or more");
    return budget->user ? store_user_find(req->tx, budget->user, user_id, err)
                        : check_name("a project", budget->project, err);
}

/* POST /v1/credits/budgets */
int api_budget_set(struct request *req, struct error *err)
{
    struct budget budget;
    int64_t user_id = 0;

    if (read_budget(req, &budget, &user_id, err) < 0)
        return -1;
    int changed = budget.gpu_hours == NONE ? store_budget_remove(req->tx, user_id, &budget, err)
                                           : store_budget_put(req->tx, user_id, &budget, err);

    if (changed == 0)
        return fail(err, ERROR_NOT_FOUND, "%s has no budget %s; see `berth credits budget`",
                    text_or(budget.user, budget.project),
                    budget.per == PER_MONTH ? "per month" : "in total");
    if (changed < 0 || pubsub_publish(req->tx, TOPIC_PLACEMENT, err) < 0)
        return -1;
    return api_budget_list(req, err);
}
