/* The lab's members: adding, inviting and disabling them, and confirming and ending their
 * logins. */
#include <strings.h>

#include "api/api.h"
#include "jobs/apply.h"
#include "store/users.h"

/* GET /v1/users */
int api_user_list(struct request *req, struct error *err)
{
    struct user_views users;

    if (store_user_list(req->tx, &users, err) < 0)
        return -1;
    return reply_list(req, &user_view_schema, &users);
}

static int check_user_name(const char *name, struct error *err)
{
    if (name && strcasecmp(name, "all") == 0)
        return fail(err, ERROR_INVALID,
                    "'all' means everyone in an agent's profile; choose another name");
    return check_name("a user's name", name, err);
}

/* POST /v1/users */
int api_user_add(struct request *req, struct error *err)
{
    struct invitation invitation;
    struct new_user user;
    int64_t id;

    if (request_body(req, &new_user_schema, &user, err) < 0 || check_user_name(user.name, err) < 0
        || store_user_add(req->tx, &user, &id, err) < 0
        || store_invite_add(req->tx, id, 0, NULL, &invitation.invite, err) < 0)
        return -1;
    return reply_record(req, 201, &invitation_schema, &invitation);
}

/* POST /v1/users/{name}/invite */
int api_user_invite(struct request *req, struct error *err)
{
    struct invitation invitation;
    int64_t id;

    if (store_user_find(req->tx, req->parameter, &id, err) < 0
        || require_owner(req, id, "only an admin can invite someone else", err) < 0
        || (id == req->caller.user_id
                ? store_invite_add(req->tx, id, 0, req->caller.lineage, &invitation.invite, err)
                : store_user_invite(req->tx, req->parameter, true, &invitation.invite, err))
               < 0)
        return -1;
    return reply_record(req, 201, &invitation_schema, &invitation);
}

/* POST /v1/logins/confirm */
int api_login_confirm(struct request *req, struct error *err)
{
    struct confirmation asked;

    if (request_body(req, &confirmation_schema, &asked, err) < 0
        || store_login_confirm(req->tx, &req->caller, asked.code, err) < 0)
        return -1;
    return reply_nothing(req);
}

/* POST /v1/agent/confirm */
int api_agent_confirm(struct request *req, struct error *err)
{
    return store_confirming_agent(req->tx, req->token, &req->caller, err) < 0
               ? -1
               : api_login_confirm(req, err);
}

/* POST /v1/logout */
int api_logout(struct request *req, struct error *err)
{
    return store_login_end(req->tx, req->token, err) < 0 ? -1 : reply_nothing(req);
}

/* POST /v1/users/{name}/logout. It ends all of the user's logins except the caller's, since a
 * stolen login can have made more. */
int api_user_logout(struct request *req, struct error *err)
{
    int64_t id;

    if (store_user_find(req->tx, req->parameter, &id, err) < 0
        || require_owner(req, id, "only an admin can log out someone else", err) < 0
        || store_logins_end(req->tx, id, req->token, err) < 0)
        return -1;
    return reply_nothing(req);
}

/* Cancels a disabled user's jobs that have not started, which a shared agent would otherwise still
 * run. */
static int cancel_unstarted(struct request *req, int64_t user_id, struct error *err)
{
    struct event cancel = { EVENT_CANCEL, .user = req->caller.user };
    struct references sets;

    if (store_job_sets_unstarted(req->tx, user_id, &sets, err) < 0)
        return -1;
    FOR_EACH (set, sets)
        if (apply_cancel(req->tx, *set, cancel, err) < 0)
            return -1;
    return 0;
}

/* POST /v1/users/{name}/disable */
int api_user_disable(struct request *req, struct error *err)
{
    int64_t id;

    if (store_user_find(req->tx, req->parameter, &id, err) < 0
        || store_user_disable(req->tx, id, err) < 0 || cancel_unstarted(req, id, err) < 0)
        return -1;
    return reply_nothing(req);
}
