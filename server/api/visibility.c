#include "api/visibility.h"

#include "api/api.h"
#include "http/route_match.h"
#include "store/folders.h"
#include "store/history.h"

static const struct {
    const char *prefix;
    parse_fn *parse;
    size_t offset;
} subjects[] = {
    { "/v1/jobs/{id}/", parse_natural, offsetof(struct job_key, job) },
    { "/v1/groups/{id}/", parse_group_id, offsetof(struct job_key, group) },
    { "/v1/fetches/{id}", parse_natural, offsetof(struct job_key, fetch) },
};

int64_t viewer_of(const struct request *req)
{
    return req->caller.read_only || req->caller.unconfirmed ? 0 : req->caller.user_id;
}

static bool is_owner(const struct request *req, const char *owner)
{
    return text_equal(owner, req->caller.user) && viewer_of(req);
}

static bool is_hidden(const struct request *req, bool private, const char *owner)
{
    return private && !is_owner(req, owner);
}

static const char *describe_direct_job(struct arena *arena, const struct job_access *job)
{
    return text_format(arena, "was sent without Berth, and is job %s on %s", job->scheduler_id,
                       job->cluster);
}

/* ACTION is the rest of the route's path. Cancel, purge, hold and release are let through even for
 * a private job, since an admin may do those. Of a direct job only `why` can be asked. */
static int check_access(struct request *req, struct job_key key, const char *action,
                        struct error *err)
{
    struct job_access job;

    if (store_job_access(req->tx, key, &job, err) < 0)
        return -1;
    if (job.direct && !text_equal(action, "why"))
        return fail(err, ERROR_FORBIDDEN, "that job %s; %s", describe_direct_job(req->arena, &job),
                    text_equal(action, "cancel") ? "cancel it there, with scancel or qdel"
                                                 : "its script, log and files are only there, in "
                                                   "the folder that `berth show` names");
    req->reads_as_owner = is_owner(req, job.user);
    if (texts_have(TEXTS("cancel", "purge", "hold", "release"), action))
        return 0;
    if (is_hidden(req, job.private, job.user))
        return fail(err, ERROR_FORBIDDEN,
                    "that job is private: only %s can see its script, log and files", job.user);
    if (key.fetch && req->caller.read_only)
        return fail(err, ERROR_FORBIDDEN,
                    "this browser was signed in with --read-only, so it gets no files");
    if (job.on_demand && !req->reads_as_owner)
        return fail(err, ERROR_FORBIDDEN,
                    "%s asked the cluster for those files, and only they can have them", job.user);
    if (job.purged && texts_have(TEXTS("spec", "signature", "log", "log/extent"), action))
        return fail(err, ERROR_FORBIDDEN,
                    "that job was purged, so the server no longer has its script, log or files");
    if (job.log_deleted && texts_have(TEXTS("log", "log/extent"), action))
        return fail(err, ERROR_FORBIDDEN,
                    "the server has deleted that job's log, as its --keep-logs says");
    return 0;
}

int guard_route(struct request *req, struct error *err)
{
    for (size_t i = 0; i < COUNT(subjects); i++) {
        const char *action = text_after(req->route->path, subjects[i].prefix);
        struct job_key key = { 0 };

        /* A malformed or unknown id is left to the handler, whose message is better. */
        if (action
            && subjects[i].parse(req->arena, req->parameter, (char *)&key + subjects[i].offset, err)
                   == 0)
            return check_access(req, key, action, err);
    }
    return 0;
}

int guard_job_files(struct request *req, int64_t id, struct error *err)
{
    return check_access(req, (struct job_key){ .job = id }, "fetches", err);
}

/* A reason that is a sentence may quote the script or the log, so only the code of a cause is
 * shown. */
static const char *cause_code_only(const char *reason)
{
    return reason && text_made_of(reason, LOWER_CASE "_") ? reason : NULL;
}

/* Lists the fields that may be seen, so that a field that is added later is hidden by default. */
bool conceal_job(const struct request *req, struct job_view *job, struct attempt_views *attempts)
{
    if (!is_hidden(req, job->private, job->user))
        return false;
    *job = (struct job_view){
        .id = job->id,
        .group = job->group,
        .name = job->name,
        .user = job->user,
        .project = job->project,
        .tags = job->tags,
        .state = job->state,
        .cluster = job->cluster,
        .scheduler_id = job->scheduler_id,
        .gpus = job->gpus,
        .gpu_model = job->gpu_model,
        .exit_code = job->exit_code,
        .reason = cause_code_only(job->reason),
        .submitted_at = job->submitted_at,
        .started_at = job->started_at,
        .ended_at = job->ended_at,
        .gpu_hours = job->gpu_hours,
        .cost = job->cost,
        .cost_unit = job->cost_unit,
        .origin = job->origin,
        .stale = job->stale,
        .resources = job->resources,
        .task_index = job->task_index,
        .tasks = job->tasks,
        .private = true,
        .cancelled = job->cancelled,
        .purged_at = job->purged_at,
        .held = job->held,
        .time_limit_s = job->time_limit_s,
        .peak_mem_mib = job->peak_mem_mib,
        .cpu_efficiency = job->cpu_efficiency,
        .redone_by = job->redone_by,
        .redone_state = job->redone_state,
        .needs_rerun = job->needs_rerun,
    };
    if (!attempts)
        return true;
    FOR_EACH (attempt, *attempts) {
        attempt->reason = cause_code_only(attempt->reason);
        attempt->folder = NULL;
        attempt->dropped = (struct texts){ 0 };
        attempt->children = (struct children){ 0 };
    }
    return true;
}

int conceal_folders(struct request *req, const struct job_view *job, struct attempt_views *attempts,
                    struct error *err)
{
    int has_credentials =
        is_owner(req, job->user) ? 0 : store_folder_has_credentials(req->tx, job->id, err);

    FOR_EACH (attempt, *attempts)
        attempt->folder = has_credentials ? NULL : attempt->folder;
    return has_credentials < 0 ? -1 : 0;
}

void conceal_group(const struct request *req, struct group_view *group)
{
    if (is_hidden(req, group->private, group->user))
        group->reason = NULL;
}

int reply_why_if_direct(struct request *req, int64_t id, struct error *err)
{
    struct job_access job;

    if (store_job_access(req->tx, (struct job_key){ .job = id }, &job, err) < 0)
        return -1;
    if (!job.direct)
        return 0;
    struct why_view why = { text_format(
        req->arena, "Job %s has the state %s. It %s, so only the scheduler there can say more.",
        format_integer(req->arena, id), job.state, describe_direct_job(req->arena, &job)) };

    reply_record(req, 200, &why_view_schema, &why);
    return 1;
}
