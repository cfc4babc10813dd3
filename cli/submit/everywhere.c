#include "submit/everywhere.h"

#include <inttypes.h>

#include "berth/os/log.h"
#include "berth/wire/clusters.h"
#include "client/follow.h"
#include "submit/dry_run.h"
#include "submit/send.h"

/* Without --cluster, chooses all clusters that serve the user. */
static int choose_clusters(struct session *session, struct texts *names, struct error *err)
{
    struct cluster_views clusters;
    struct call get = { .path = "/v1/clusters", .schema = &cluster_view_schema, .list = &clusters };

    if (names->count > 0)
        return 0;
    if (session_call(session, &get, err) < 0)
        return -1;
    FOR_EACH (cluster, clusters)
        if (cluster->serves_you)
            LIST_ADD(session->arena, *names, cluster->name);
    return names->count > 0
               ? 0
               : fail(err, ERROR_REFUSED, "no cluster serves you; see `berth clusters`");
}

static int follow(struct session *session, int64_t id, struct error *err)
{
    struct job_view job;

    if (job_follow(session, id, 0, &job, err) < 0)
        return -1;
    return job.state != JOB_SUCCEEDED;
}

/* All jobs are submitted before any is followed, so that they run side by side. */
int prepare_everywhere(struct session *session, struct draft *draft, bool is_dry_run,
                       struct error *err)
{
    struct indices ids = { 0 };
    int status = 0;

    if (choose_clusters(session, &draft->spec.clusters, err) < 0)
        return -1;
    struct texts clusters = draft->spec.clusters;

    FOR_EACH (cluster, clusters) {
        struct receipt receipt = { 0 };

        draft->spec.clusters = (struct texts){ .items = cluster, .count = 1 };
        if ((is_dry_run ? dry_run(session, draft, false, err)
                        : send_job(session, draft, &receipt, err))
            < 0) {
            if (err->kind != ERROR_REFUSED)
                return -1;
            log_line("berth: %s", err->text);
            status = 1;
        }
        FOR_EACH (id, receipt.ids) {
            log_line("submitted job %" PRId64 " for %s", *id, *cluster);
            LIST_ADD(session->arena, ids, *id);
        }
    }
    FOR_EACH (id, ids) {
        int failed = follow(session, *id, err);

        if (failed < 0)
            return -1;
        status |= failed;
    }
    return status;
}
