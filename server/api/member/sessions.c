/* Signing a browser in and out. */
#include "api/api.h"
#include "berth/wire/web.h"

static int reply_session(struct request *req, const char *session)
{
    struct session_view view = { req->caller.user, req->caller.admin, req->caller.read_only,
                                 BERTH_VERSION };

    reply_record(req, 200, &session_view_schema, &view);
    req->reply.session = session;
    return 0;
}

/* POST /v1/session/links */
int api_link_add(struct request *req, struct error *err)
{
    struct new_link asked;
    struct link link;

    if (request_body(req, &new_link_schema, &asked, err) < 0
        || store_link_add(req->tx, req->token, asked.read_only, &link.code, err) < 0)
        return -1;
    return reply_record(req, 201, &link_schema, &link);
}

/* POST /v1/session */
int api_session_start(struct request *req, struct error *err)
{
    const char *session;
    struct link link;

    if (require_same_origin(req, err) < 0 || request_body(req, &link_schema, &link, err) < 0
        || store_link_redeem(req->tx, link.code, &session, err) < 0
        || store_session_caller(req->tx, session, &req->caller, err) < 0)
        return -1;
    return reply_session(req, session);
}

/* GET /v1/session */
int api_session_show(struct request *req, struct error *err)
{
    if (req->session && store_session_renew(req->tx, req->session, err) < 0)
        return -1;
    return reply_session(req, req->session);
}

/* POST /v1/session/end */
int api_session_end(struct request *req, struct error *err)
{
    if (store_session_end(req->tx, req->caller.user_id, req->session, err) < 0)
        return -1;
    req->reply = (struct reply){ .status = 204, .session = req->session ? "" : NULL };
    return 0;
}
