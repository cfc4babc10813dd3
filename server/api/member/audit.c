/* Reading the audit log. A member who is not an admin sees only their own entries. */
#include "store/audit.h"
#include "api/api.h"
#include "berth/base/limits.h"
#include "store/users.h"

/* GET /v1/audit */
int api_audit(struct request *req, struct error *err)
{
    const char *user = req->caller.admin ? NULL : req->caller.user;
    int64_t user_id = 0, before = 0, limit = LIMIT_PAGE;
    struct audit_views entries;

    if (request_query(req, "user", parse_name, &user, err) < 0
        || request_query(req, "before", parse_natural, &before, err) < 0
        || request_query(req, "limit", parse_page_size, &limit, err) < 0
        || (user && store_user_find(req->tx, user, &user_id, err) < 0))
        return -1;
    if (require_confirmed(req, err) < 0)
        return -1;
    if (!req->caller.admin && user_id != req->caller.user_id)
        return fail(err, ERROR_FORBIDDEN, "only an admin can read what others have done");
    if (store_audit_list(req->tx, user_id, before, limit, &entries, err) < 0)
        return -1;
    return reply_list(req, &audit_view_schema, &entries);
}
