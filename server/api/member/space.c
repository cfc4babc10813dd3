/* The space that a member's jobs take on the clusters and at the server, and freeing that space. */
#include "store/space.h"
#include "api/api.h"
#include "jobs/apply.h"
#include "store/agents.h"

/* Unless ONLY is NULL, only the jobs with those ids count. */
static int reply_space(struct request *req, const struct texts *only, struct error *err)
{
    struct space_views views;
    struct space_view server;

    if (store_space_on_clusters(req->tx, req->caller.user_id, only, &views, err) < 0
        || store_space_at_server(req->tx, req->caller.user_id, only, &server, err) < 0)
        return -1;
    server.quota = req->service->quota;
    LIST_ADD(req->arena, views, server);
    return reply_list(req, &space_view_schema, &views);
}

/* GET /v1/space */
int api_space_show(struct request *req, struct error *err)
{
    return reply_space(req, NULL, err);
}

/* POST /v1/space/measure */
int api_space_measure(struct request *req, struct error *err)
{
    if (db_lock(req->tx, err) < 0
        || store_caches_ask(req->tx, req->caller.user_id, (struct texts){ 0 }, FETCH_CACHE_SIZE,
                            err)
               < 0)
        return -1;
    return reply_space(req, NULL, err);
}

static int choose_jobs(struct request *req, struct cleaning *cleaning, struct texts *job_ids,
                       struct error *err)
{
    struct references ids = { 0 };

    if (request_body(req, &cleaning_schema, cleaning, err) < 0)
        return -1;
    if (cleaning->ids.count > LIMIT_PAGE || cleaning->clusters.count > LIMIT_NAMES)
        return fail(err, ERROR_TOO_LARGE, "name at most %d jobs and %d clusters", LIMIT_PAGE,
                    LIMIT_NAMES);
    FOR_EACH (id, cleaning->ids)
        if (parse_reference(req->arena, *id,
                            list_append(req->arena, &ids, NULL, sizeof(struct reference)), err)
            < 0)
            return -1;
    if (find_clusters(req, cleaning->clusters, err) < 0)
        return -1;
    *job_ids = (struct texts){ 0 };
    return cleaning->cache_only
               ? 0
               : store_jobs_to_clean(req->tx, req->caller.user_id, cleaning, ids, job_ids, err);
}

/* POST /v1/space/clean. The answer is the space that the chosen jobs took before the cleaning. */
int api_space_clean(struct request *req, struct error *err)
{
    struct cleaning cleaning;
    struct texts job_ids;

    if (db_lock(req->tx, err) < 0 || choose_jobs(req, &cleaning, &job_ids, err) < 0
        || reply_space(req, &job_ids, err) < 0)
        return -1;
    if (cleaning.dry_run)
        return 0;
    if (cleaning.server)
        return apply_files_delete(req->tx, job_ids, err);
    if (store_folders_clean(req->tx, job_ids, err) < 0)
        return -1;
    return cleaning.ids.count > 0 ? 0
                                  : store_caches_ask(req->tx, req->caller.user_id,
                                                     cleaning.clusters, FETCH_CACHE_CLEAN, err);
}

/* POST /v1/space/drop-uploads */
int api_uploads_drop(struct request *req, struct error *err)
{
    return store_loose_pieces_drop(req->tx, req->caller.user_id, err) < 0 ? -1 : reply_nothing(req);
}
