/* Reading jobs. api/visibility.h says how much of a job a member may see. */
#include "store/history.h"

#include <string.h>

#include "api/api.h"
#include "api/visibility.h"
#include "berth/base/clock.h"
#include "berth/base/limits.h"
#include "berth/model/gpu.h"
#include "store/jobs.h"
#include "store/users.h"

#define DEFAULT_PAGE 100

/* Into a struct job_filter. A number by itself names that job, which would otherwise be lost among
 * later jobs that have those digits somewhere. */
static int parse_search(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct job_filter *filter = out;

    if (strlen(text) > LIMIT_LINE)
        return fail(err, ERROR_INVALID, "a search can have at most %d bytes", LIMIT_LINE);
    if (!read_integer(text_trim(arena, text), &filter->named_id))
        filter->named_id = 0;
    return parse_text(arena, text, &filter->text, err);
}

static int read_filter(struct request *req, struct job_filter *filter, struct error *err)
{
    const char *user = NULL;
    int64_t mine = 0;

    *filter = (struct job_filter){ .reader_id = viewer_of(req), .limit = DEFAULT_PAGE };
    if (request_query(req, "text", parse_search, filter, err) < 0
        || request_query(req, "user", parse_name, &user, err) < 0
        || request_query(req, "mine", parse_natural, &mine, err) < 0
        || read_cluster(req, &filter->cluster, err) < 0
        || request_query(req, "project", parse_name, &filter->project, err) < 0
        || request_query(req, "state", parse_job_states, &filter->states, err) < 0
        || request_query(req, "tag", parse_names, &filter->tags, err) < 0
        || request_query(req, "gpu", parse_name, &filter->gpu_model, err) < 0
        || request_query(req, "origin", parse_origin, &filter->origin, err) < 0
        || request_time(req, "since", FIRST_MOMENT, &filter->since, err) < 0
        || request_time(req, "until", LAST_MOMENT, &filter->until, err) < 0
        || request_time(req, "alive_since", FIRST_MOMENT, &filter->alive_since, err) < 0
        || request_query(req, "group", parse_group_id, &filter->group_id, err) < 0
        || request_query(req, "scheduler_id", parse_text, &filter->scheduler_id, err) < 0
        || request_query(req, "fold", parse_natural, &filter->fold, err) < 0
        || request_query(req, "before", parse_natural, &filter->before, err) < 0
        || request_query(req, "limit", parse_page_size, &filter->limit, err) < 0)
        return -1;
    filter->gpu_model = filter->gpu_model ? gpu_model_name(req->arena, filter->gpu_model) : NULL;
    filter->user_id = mine ? req->caller.user_id : 0;
    return user ? store_user_find(req->tx, user, &filter->user_id, err) : 0;
}

/* GET /v1/jobs */
int api_job_list(struct request *req, struct error *err)
{
    struct job_filter filter;
    struct job_views jobs;

    if (read_filter(req, &filter, err) < 0 || store_history(req->tx, &filter, &jobs, err) < 0)
        return -1;
    FOR_EACH (job, jobs)
        conceal_job(req, job, NULL);
    return reply_list(req, &job_view_schema, &jobs);
}

static int64_t kept_until(const struct job_view *job, int64_t keep_s)
{
    return keep_s && job->ended_at && !job->purged_at && !job_is_direct(job)
               ? job->ended_at + keep_s * SECOND_MS
               : 0;
}

int reply_job(struct request *req, int64_t id, struct error *err)
{
    struct attempt_views attempts;
    struct job_view job;

    if (store_job_view(req->tx, id, &job, err) < 0
        || (job_is_direct(&job) ? store_direct_views : store_attempt_views)(req->tx, id, &attempts,
                                                                            err)
               < 0)
        return -1;
    conceal_job(req, &job, &attempts);
    if (conceal_folders(req, &job, &attempts, err) < 0)
        return -1;
    job.files_kept_until = kept_until(&job, req->service->keep_files_s);
    if (!job.log_kept_until) /* else it is when the log was deleted */
        job.log_kept_until = kept_until(&job, req->service->keep_logs_s);
    json_t *json = record_to_json(req->arena, &job_view_schema, &job);

    json_object_set(json, "attempts", list_to_json(req->arena, &attempt_view_schema, &attempts));
    return add_gpu_use(req, &job, json, err) < 0 || add_environment(req, &job, json, err) < 0
               ? -1
               : reply_json(req, 200, json);
}

int watch_job(struct request *req, struct dependency_state *job, struct error *err)
{
    int64_t id;

    if (request_id(req, &id, err) < 0)
        return -1;
    request_watch(req, topic_of_job(req->arena, id));
    return store_dependency_state(req->tx, (struct reference){ .job = id }, job, err);
}

/* GET /v1/jobs/{id} */
int api_job_show(struct request *req, struct error *err)
{
    struct texts states = { 0 };
    struct dependency_state job;

    if (request_query(req, "while", parse_job_states, &states, err) < 0
        || watch_job(req, &job, err) < 0)
        return -1;
    bool unchanged = states.count > 0 ? texts_have(states, job_state_names[job.state])
                                      : !job_state_is_final(job.state);

    return unchanged && request_can_wait(req) ? 0 : reply_job(req, job.id, err);
}
