/* Cancelling, holding and releasing jobs; why a job waits; and how to reach a running job for a
 * shell. */
#include "store/jobs.h"
#include "api/api.h"
#include "api/visibility.h"
#include "berth/batch/render.h"
#include "core/placement/why.h"
#include "http/route_match.h"
#include "jobs/apply.h"
#include "jobs/lab.h"
#include "jobs/placer.h"
#include "store/job_status.h"

int read_cancellation(struct request *req, const struct job_set *set, struct event *event,
                      struct error *err)
{
    const char *refusal =
        text_format(req->arena, "that job is %s's; only they or an admin can cancel it", set->user);
    struct cancellation asked;

    if (request_body(req, &cancellation_schema, &asked, err) < 0
        || require_owner(req, set->user_id, refusal, err) < 0)
        return -1;
    *event = (struct event){ asked.force ? EVENT_ABANDON : EVENT_CANCEL, .user = req->caller.user };
    return 0;
}

/* POST /v1/jobs/{id}/cancel */
int api_job_cancel(struct request *req, struct error *err)
{
    struct job_set set;
    struct event event;
    int64_t id;

    if (request_id(req, &id, err) < 0 || store_job_set_of_job(req->tx, id, &set, err) < 0
        || read_cancellation(req, &set, &event, err) < 0)
        return -1;
    event.job_id = id;
    return apply_event(req->tx, &set, event, err) < 0 ? -1 : reply_job(req, id, err);
}

/* GET /v1/jobs/{id}/why */
int api_job_why(struct request *req, struct error *err)
{
    struct job_set set;
    struct lab lab;
    int64_t id;
    int direct = request_id(req, &id, err) < 0 ? -1 : reply_why_if_direct(req, id, err);

    if (direct != 0)
        return MIN(direct, 0);
    if (store_job_set_of_job(req->tx, id, &set, err) < 0
        || lab_load(req->tx, set.user_id, &lab, err) < 0)
        return -1;
    struct why_view why = why_explain(req->arena, &lab, &set, job_set_job(&set, id));

    return reply_record(req, 200, &why_view_schema, &why);
}

/* GET /v1/jobs/{id}/door */
int api_job_shell_access(struct request *req, struct error *err)
{
    struct last_seat seat;
    int64_t id;

    if (request_id(req, &id, err) < 0 || store_last_seat(req->tx, id, &seat, err) < 0
        || require_owner(req, seat.user_id, "only a job's owner or an admin can enter it", err) < 0)
        return -1;
    if (!seat.attempt_id || seat.has_left)
        return fail(err, ERROR_CONFLICT, "that job is not running; see `berth show`");

    struct shell_access access = {
        seat.cluster,
        seat.survey.scheduler,
        seat.survey.login,
        batch_folder(req->arena, seat.survey.work_dir, format_integer(req->arena, seat.lead_id),
                     seat.attempt_id),
        seat.folder,
        seat.scheduler_id,
        seat.node,
    };

    return reply_record(req, 200, &shell_access_schema, &access);
}

static int read_reference(struct request *req, struct reference *id, struct error *err)
{
    *id = (struct reference){ 0 };
    return text_after(req->route->path, "/v1/groups/")
               ? parse_group_id(req->arena, req->parameter, &id->group, err)
               : request_id(req, &id->job, err);
}

int read_changeable_job(struct request *req, const char *verb, struct reference *id,
                        struct job_status *status, struct error *err)
{
    if (read_reference(req, id, err) < 0 || store_job_status(req->tx, *id, status, err) < 0
        || require_owner(
               req, status->user_id,
               text_format(req->arena, "that job is %s's; only they can %s it", status->user, verb),
               err)
               < 0)
        return -1;
    if (status->has_ended)
        return fail(err, ERROR_CONFLICT, "it has ended; `berth rerun` submits it again");
    if (status->is_interactive)
        return fail(err, ERROR_CONFLICT, "it is interactive; cancel it, and open another shell");
    if (id->job && status->group_id)
        return fail(err, ERROR_CONFLICT,
                    "it is a task, and shares its request with its group; %s %s as a whole", verb,
                    reference_text(req->arena, (struct reference){ .group = status->group_id }));
    return 0;
}

static int set_hold(struct request *req, bool held, struct error *err)
{
    struct job_status before, after;
    struct reference id;
    struct dependency_state progress;

    if (read_changeable_job(req, held ? "hold" : "release", &id, &before, err) < 0
        || store_dependency_state(req->tx, id, &progress, err) < 0)
        return -1;
    if (held && id.job && progress.state == JOB_RUNNING)
        return fail(err, ERROR_CONFLICT, "it is running; `berth cancel` stops it");
    if (apply_hold(req->tx, id, held, err) < 0
        || placer_place_now(req->tx, before.user_id, id, err) < 0
        || store_job_status(req->tx, id, &after, err) < 0)
        return -1;
    return reply_record(req, 200, &hold_view_schema,
                        &(struct hold_view){ before.is_held, held && after.is_seated });
}

/* POST /v1/jobs/{id}/hold, and /v1/groups/{id}/hold */
int api_hold(struct request *req, struct error *err)
{
    return set_hold(req, true, err);
}

/* POST /v1/jobs/{id}/release, and /v1/groups/{id}/release */
int api_release(struct request *req, struct error *err)
{
    return set_hold(req, false, err);
}
