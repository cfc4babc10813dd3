/* Routes for callers who have no token: the health check, the server's certificate authority, and
 * redeeming an invite. */
#include "api/api.h"

/* GET /healthz. Every handler runs in a transaction, so getting here shows that the database
 * answers. */
int api_health(struct request *req, struct error *err)
{
    json_t *health = json_pack("{ssss}", "status", "ok", "version", BERTH_VERSION);

    return reply_json(req, 200, json_keep(req->arena, health));
}

/* GET /v1/authority */
int api_authority(struct request *req, struct error *err)
{
    if (!req->service->authority)
        return fail(err, ERROR_NOT_FOUND,
                    "this server no longer has an authority of its own; ask for a new invite");
    return reply_bytes(req, "application/x-pem-file", bytes_of(req->service->authority));
}

/* POST /v1/invites/redeem */
int api_redeem(struct request *req, struct error *err)
{
    struct redemption redemption;
    struct caller *who = &req->caller;
    const char *token;

    if (request_body(req, &redemption_schema, &redemption, err) < 0
        || store_invite_redeem(req->tx, &redemption, &token, err) < 0
        || store_caller(req->tx, token, who, err) < 0)
        return -1;
    struct login_result result = { token,        who->user,
                                   who->cluster, who->admin && !who->agent_id,
                                   who->shared,  who->unconfirmed };

    return reply_record(req, 200, &login_result_schema, &result);
}
