#include <inttypes.h>

#include "berth/os/log.h"
#include "client/follow.h"
#include "commands/commands.h"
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

/* Submits a job for every cluster before following any, so that the jobs run side by side. A
 * cluster that refuses its job does not stop the others. */
static int prepare(struct invocation *call, struct error *err)
{
    struct job_settings *settings = call->settings;
    struct indices ids = { 0 };
    struct session session;
    struct draft draft;
    int status = 0;

    settings->spec.needs.prepare = true;
    if (draft_job(call, &session, &draft, err) < 0
        || choose_clusters(&session, &draft.spec.clusters, err) < 0)
        return -1;
    struct texts clusters = draft.spec.clusters;

    FOR_EACH (cluster, clusters) {
        struct receipt receipt = { 0 };

        draft.spec.clusters = (struct texts){ .items = cluster, .count = 1 };
        if ((settings->dry_run ? dry_run(&session, &draft, false, err)
                               : send_job(&session, &draft, &receipt, err))
            < 0) {
            if (err->kind != ERROR_REFUSED)
                return -1;
            log_line("berth: %s", err->text);
            status = 1;
        }
        FOR_EACH (id, receipt.ids) {
            log_line("submitted job %" PRId64 " for %s", *id, *cluster);
            LIST_ADD(call->arena, ids, *id);
        }
    }
    FOR_EACH (id, ids) {
        int failed = follow(&session, *id, err);

        if (failed < 0)
            return -1;
        status |= failed;
    }
    return status;
}

const struct command prepare_command = {
    .name = "prepare",
    TAKES_A_JOB,
    .summary = "Run an install or a download on each cluster",
    .details = "It runs where there is network: in the partition that the agent's profile marks\n"
               "with `prepare`. It prints each log, and exits with 0 if all succeeded.",
    .example = "berth prepare --cluster jeanzay,yen -- pip install --user -r requirements.txt",
    .run = prepare,
};
