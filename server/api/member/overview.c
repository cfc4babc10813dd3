/* The lab at a glance: its clusters, and its jobs in sum. */
#include "store/overview.h"
#include "api/api.h"
#include "api/visibility.h"
#include "jobs/lab.h"
#include "store/history.h"

#define LISTED_JOBS 7

struct overview {
    struct cluster_views clusters;
    int64_t clusters_usable, gpus_free,
        gpus_total; /* of the clusters that the caller can use now */
    int64_t jobs_running, gpus_used;
    int64_t jobs_waiting;  /* at the server or in a scheduler's queue */
    int64_t direct_queued; /* those of them that are not in the history yet */
    struct job_views active, ended;
};

#define RECORD struct overview
static const struct schema overview_schema = SCHEMA(
    LIST_FIELD(clusters, cluster_view_schema), FIELD(clusters_usable), FIELD(gpus_free),
    FIELD(gpus_total), FIELD(jobs_running), FIELD(gpus_used), FIELD(jobs_waiting),
    FIELD(direct_queued), LIST_FIELD(active, job_view_schema), LIST_FIELD(ended, job_view_schema));
#undef RECORD

/* Starts an overview with what the surveys say, and the GPUs that are in use. */
static int load_clusters(struct request *req, struct overview *overview, struct error *err)
{
    struct used_gpus_list all_used;
    struct lab lab;

    if (lab_load(req->tx, 0, &lab, err) < 0 || store_used_gpus(req->tx, &all_used, err) < 0)
        return -1;
    *overview = (struct overview){ .clusters = lab_clusters(req->arena, &lab, req->caller.user),
                                   .direct_queued = lab_direct_queued(&lab) };
    clusters_add_ours(overview->clusters, all_used);
    FOR_EACH (used, all_used)
        overview->gpus_used += used->gpus;
    FOR_EACH (cluster, overview->clusters) {
        if (cluster->state != CLUSTER_ONLINE)
            continue;
        overview->clusters_usable++;
        overview->gpus_free += cluster->gpus_free;
        overview->gpus_total += cluster->gpus_total;
    }
    return 0;
}

static int load_rows(struct request *req, struct texts ids, struct job_views *jobs,
                     struct error *err)
{
    if (store_job_views(req->tx, ids, jobs, err) < 0)
        return -1;
    FOR_EACH (job, *jobs) {
        if (store_job_fold(req->tx, job, err) < 0)
            return -1;
        conceal_job(req, job, NULL);
    }
    return 0;
}

/* GET /v1/clusters */
int api_cluster_list(struct request *req, struct error *err)
{
    struct overview overview;

    if (load_clusters(req, &overview, err) < 0)
        return -1;
    return reply_list(req, &cluster_view_schema, &overview.clusters);
}

/* GET /v1/overview */
int api_overview(struct request *req, struct error *err)
{
    struct overview overview;
    struct texts active, ended;

    if (load_clusters(req, &overview, err) < 0
        || store_count_jobs(req->tx, TEXTS("running"), &overview.jobs_running, err) < 0
        || store_count_jobs(req->tx, TEXTS("waiting", "queued"), &overview.jobs_waiting, err) < 0
        || store_active_ids(req->tx, LISTED_JOBS, &active, err) < 0
        || store_last_ended_ids(req->tx, LISTED_JOBS, &ended, err) < 0
        || load_rows(req, active, &overview.active, err) < 0
        || load_rows(req, ended, &overview.ended, err) < 0)
        return -1;
    overview.jobs_waiting += overview.direct_queued;
    return reply_record(req, 200, &overview_schema, &overview);
}
