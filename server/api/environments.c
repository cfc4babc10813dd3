/* Built environments: what agents report of them, and `berth env`. */
#include "store/environments.h"
#include "api/api.h"
#include "api/visibility.h"
#include "store/agents.h"
#include "store/jobs.h"

/* PUT /v1/agent/environments */
int api_builds_report(struct request *req, struct error *err)
{
    struct build_report report;

    if (request_body(req, &build_report_schema, &report, err) < 0
        || build_report_check(&report, err) < 0
        || store_builds_put(req->tx, req->caller.agent_id, report.builds, err) < 0)
        return -1;
    return reply_nothing(req);
}

/* POST /v1/agent/attempts/{attempt}/versions. The body has the packages of the agent's build, or
 * none before there is a build. The answer has the packages that the attempt should run with. If
 * the two agree, those are recorded for the job. */
int api_attempt_versions(struct request *req, struct error *err)
{
    struct agent_attempt attempt;
    struct versions built;

    if (store_agent_attempt_find(req->tx, req->caller.agent_id, req->parameter, &attempt, err) < 0
        || request_body(req, &versions_schema, &built, err) < 0 || versions_check(&built, err) < 0)
        return -1;
    struct versions wanted = built;

    if ((!built.is_pinned && store_versions_pin(req->tx, req->parameter, &wanted, err) < 0)
        || (texts_equal(built.packages, wanted.packages)
            && store_versions_record(req->tx, req->parameter, &built, err) < 0))
        return -1;
    return reply_record(req, 200, &versions_schema, &wanted);
}

/* The names of files and the logs may come from private jobs, so a login that may not see private
 * jobs is shown no builds. */
static int load_own_builds(struct request *req, struct build_views *builds, struct error *err)
{
    *builds = (struct build_views){ 0 };
    return viewer_of(req) ? store_builds_of_user(req->tx, req->caller.user_id, builds, err) : 0;
}

/* GET /v1/environments */
int api_environment_list(struct request *req, struct error *err)
{
    struct build_views builds;

    return load_own_builds(req, &builds, err) < 0 ? -1
                                                  : reply_list(req, &build_view_schema, &builds);
}

/* The builds of the one environment that the removal names. Projects often have files of the same
 * name, and removing another project's environment by mistake would lose its pins. */
static int choose_builds(struct arena *arena, struct build_views builds,
                         const struct environment_removal *removal, struct build_views *named,
                         struct error *err)
{
    const char *name = text_or(removal->name, "");
    struct texts ids = { 0 };

    *named = (struct build_views){ 0 };
    FOR_EACH (build, builds) {
        if (build_is_named(build, name)
            && (removal->clusters.count == 0 || texts_have(removal->clusters, build->cluster))) {
            LIST_ADD(arena, *named, *build);
            texts_add_once(arena, &ids, arena_copy(arena, build->digest, ENVIRONMENT_ID_LENGTH));
        }
    }
    if (ids.count > 1)
        return fail(err, ERROR_CONFLICT, "%.200s could be any of %.1000s; give one of those ids",
                    name, texts_join(arena, ids, ", "));
    return ids.count > 0 ? 0
                         : fail(err, ERROR_NOT_FOUND,
                                "you have no such environment%s; give an id from `berth env ls`",
                                removal->clusters.count > 0 ? " there" : "");
}

/* POST /v1/environments/remove. The answer lists the builds that are to go. */
int api_environment_remove(struct request *req, struct error *err)
{
    struct environment_removal removal;
    struct build_views builds, named;
    int64_t user_id = req->caller.user_id;

    if (request_body(req, &environment_removal_schema, &removal, err) < 0
        || db_lock(req->tx, err) < 0 || load_own_builds(req, &builds, err) < 0)
        return -1;
    if (find_clusters(req, removal.clusters, err) < 0
        || choose_builds(req->arena, builds, &removal, &named, err) < 0)
        return -1;
    FOR_EACH (build, named) {
        if (store_build_remove(req->tx, user_id, build->id, err) < 0)
            return -1;
        build->state = BUILD_REMOVING;
    }
    if (removal.clusters.count == 0
        && store_versions_unpin(req->tx, user_id, named.items->digest, err) < 0)
        return -1;
    return reply_list(req, &build_view_schema, &named);
}

int add_environment(struct request *req, const struct job_view *job, json_t *json,
                    struct error *err)
{
    struct environment_view view;
    bool is_concealed = !job->command;
    int found = is_concealed ? 0 : store_job_environment(req->tx, job->id, &view, err);

    if (found < 0)
        return -1;
    return json_object_set(json, "environment",
                           found ? record_to_json(req->arena, &environment_view_schema, &view)
                                 : json_null());
}
