/* Showing and cancelling a whole group: an array or a sweep. */
#include "store/groups.h"
#include "api/api.h"
#include "api/visibility.h"
#include "jobs/apply.h"

int parse_group_id(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct reference id;

    if (parse_reference(arena, text, &id, err) < 0)
        return -1;
    *(int64_t *)out = id.group + id.job;
    return 0;
}

static int reply_group(struct request *req, int64_t id, struct error *err)
{
    struct group_view group;

    if (store_group_view(req->tx, id, &group, err) < 0)
        return -1;
    conceal_group(req, &group);
    return reply_record(req, 200, &group_view_schema, &group);
}

/* GET /v1/groups/{id} */
int api_group_show(struct request *req, struct error *err)
{
    int64_t id;

    if (parse_group_id(req->arena, req->parameter, &id, err) < 0)
        return -1;
    request_watch(req, topic_of_group(req->arena, id));
    int waits = request_can_wait(req) ? store_group_is_unfinished(req->tx, id, err) : 0;

    return waits != 0 ? MIN(waits, 0) : reply_group(req, id, err);
}

/* POST /v1/groups/{id}/cancel */
int api_group_cancel(struct request *req, struct error *err)
{
    struct job_set set;
    struct event event;
    int64_t id;

    if (parse_group_id(req->arena, req->parameter, &id, err) < 0
        || store_job_set_of_group(req->tx, id, false, &set, err) < 0
        || read_cancellation(req, &set, &event, err) < 0
        || apply_cancel(req->tx, (struct reference){ .group = id }, event, err) < 0)
        return -1;
    return reply_group(req, id, err);
}
