/* Clusters and agents, as members see and manage them. */
#include "store/agents.h"
#include "api/api.h"
#include "berth/base/limits.h"

int read_cluster(struct request *req, const char **cluster, struct error *err)
{
    *cluster = NULL;
    if (request_query(req, "cluster", parse_name, cluster, err) < 0)
        return -1;
    return *cluster ? store_cluster_find(req->tx, cluster, err) : 0;
}

int find_clusters(struct request *req, struct texts clusters, struct error *err)
{
    if (clusters.count > LIMIT_NAMES)
        return fail(err, ERROR_INVALID, "name at most %d clusters", LIMIT_NAMES);
    FOR_EACH (cluster, clusters)
        if (store_cluster_find(req->tx, cluster, err) < 0)
            return -1;
    return 0;
}

/* GET /v1/agents */
int api_agent_list(struct request *req, struct error *err)
{
    struct agent_views agents;

    if (store_agent_list(req->tx, &agents, err) < 0)
        return -1;
    return reply_list(req, &agent_view_schema, &agents);
}

static int check_agent(const struct request *req, const struct new_agent *agent, struct error *err)
{
    if (agent->shared && !req->caller.admin)
        return fail(err, ERROR_FORBIDDEN, "only an admin can add an agent that serves others");
    return check_name("a cluster's name", agent->cluster, err);
}

/* POST /v1/agents */
int api_agent_add(struct request *req, struct error *err)
{
    struct invitation invitation;
    struct new_agent agent;
    int64_t id;

    if (request_body(req, &new_agent_schema, &agent, err) < 0 || check_agent(req, &agent, err) < 0
        || store_require_own_jobs(req->tx, &req->caller, err) < 0
        || store_agent_add(req->tx, req->caller.user_id, &agent, &id, err) < 0
        || store_lineage_claim(req->tx, &req->caller, err) < 0
        || store_invite_add(req->tx, req->caller.user_id, id, req->caller.lineage,
                            &invitation.invite, err)
               < 0)
        return -1;
    return reply_record(req, 201, &invitation_schema, &invitation);
}

/* POST /v1/agents/{id}/revoke */
int api_agent_revoke(struct request *req, struct error *err)
{
    int64_t id, owner_id;

    if (request_id(req, &id, err) < 0 || store_agent_owner(req->tx, id, &owner_id, err) < 0
        || require_owner(req, owner_id, "only its owner or an admin can revoke an agent", err) < 0
        || store_agent_revoke(req->tx, id, err) < 0)
        return -1;
    return reply_nothing(req);
}
