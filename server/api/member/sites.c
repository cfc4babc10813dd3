/* What the lab knows of each cluster: agents report it, and `berth connect` reads it. */
#include "store/sites.h"
#include "api/api.h"

/* POST /v1/agent/site */
int api_site_report(struct request *req, struct error *err)
{
    struct site_report report;

    if (request_body(req, &site_report_schema, &report, err) < 0
        || site_report_check(&report, err) < 0
        || store_site_report_put(req->tx, req->caller.agent_id, &report, err) < 0)
        return -1;
    return reply_nothing(req);
}

/* GET /v1/sites */
int api_site_list(struct request *req, struct error *err)
{
    struct site_views sites;
    const char *cluster;

    if (read_cluster(req, &cluster, err) < 0
        || store_site_list(req->tx, req->caller.user_id, cluster, &sites, err) < 0)
        return -1;
    return reply_list(req, &site_view_schema, &sites);
}
