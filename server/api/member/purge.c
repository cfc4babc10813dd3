/* Purging: erasing all that the server has of a job, except its row in the history and its
 * charge. */
#include "api/api.h"
#include "jobs/apply.h"
#include "store/groups.h"
#include "store/history.h"
#include "store/users.h"

static int purge(struct request *req, struct reference what, const char *owner,
                 enum job_state state, struct error *err)
{
    int64_t owner_id;

    if (store_user_find(req->tx, owner, &owner_id, err) < 0
        || require_owner(req, owner_id, "only its owner or an admin can purge a job", err) < 0)
        return -1;
    if (!job_state_is_final(state))
        return fail(err, ERROR_CONFLICT, "it has not ended; `berth cancel` it first");
    return apply_purge(req->tx, what, err) < 0 ? -1 : reply_nothing(req);
}

/* POST /v1/jobs/{id}/purge */
int api_job_purge(struct request *req, struct error *err)
{
    struct reference what = { 0 };
    struct job_view job;

    if (request_id(req, &what.job, err) < 0 || store_job_view(req->tx, what.job, &job, err) < 0)
        return -1;
    if (job.group)
        return fail(err, ERROR_CONFLICT,
                    "it shares its script and files with the other tasks of %s; `berth purge %s` "
                    "erases them all",
                    job.group, job.group);
    return purge(req, what, job.user, job.state, err);
}

/* POST /v1/groups/{id}/purge */
int api_group_purge(struct request *req, struct error *err)
{
    struct reference what = { 0 };
    struct group_view group;

    if (parse_group_id(req->arena, req->parameter, &what.group, err) < 0
        || store_group_view(req->tx, what.group, &group, err) < 0)
        return -1;
    return purge(req, what, group.user, group.state, err);
}
