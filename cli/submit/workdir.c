#include "submit/workdir.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/utsname.h>

#include "berth/os/file.h"
#include "berth/os/log.h"
#include "client/follow.h"
#include "output/jobs.h"

bool runs_in_place(const struct job_settings *settings)
{
    return settings->here || settings->from || settings->spec.chdir;
}

struct own_agent {
    const char *cluster;
};

#define RECORD struct own_agent
static const struct schema own_agent_schema = SCHEMA(FIELD(cluster));
#undef RECORD

/* The same path on another cluster may hold something else, so the cluster must be known: by an
 * agent on this very host, or by the one in the home folder, which a site's login nodes share. */
static int find_this_cluster(struct session *session, struct texts *clusters, struct error *err)
{
    struct arena *arena = session->arena;
    struct agent_views agents;
    struct call get = { .path = "/v1/agents", .schema = &agent_view_schema, .list = &agents };
    const char *identity =
        text_format(arena, "%s/.berth-agent/identity.json", text_or(getenv("HOME"), ""));
    struct utsname machine;
    struct own_agent own;

    if (session_call(session, &get, err) < 0)
        return -1;
    uname(&machine);
    FOR_EACH (agent, agents)
        if (text_equal(agent->host, machine.nodename) && !text_equal(agent->state, "revoked"))
            texts_add_once(arena, clusters, agent->cluster);
    if (clusters->count == 0 && file_load(arena, identity, &own_agent_schema, &own, err) == 0
        && own.cluster)
        LIST_ADD(arena, *clusters, own.cluster);
    if (clusters->count == 0)
        return fail(err, ERROR_REFUSED,
                    "--here needs a cluster's login node, and no agent runs on %s; if it is one, "
                    "say which with --cluster",
                    machine.nodename);
    return 0;
}

static int take_folder_of(struct session *session, int64_t id, struct spec *spec, struct error *err)
{
    struct attempt_views attempts;
    struct job_view job;
    json_t *json;

    if (job_fetch(session, id, "", &job, &json, err) < 0
        || list_from_json(session->arena, &attempt_view_schema, json_object_get(json, "attempts"),
                          &attempts, err)
               < 0)
        return -1;
    spec->private |= job.private; /* it will have the same files */

    /* The server finds the folder once that job has succeeded. */
    if (!job_state_is_final(job.state)
        && (job.state != JOB_RUNNING || spec->policy.after.count > 0)) {
        spec->policy.from = id;
        return 0;
    }
    if (job.state == JOB_RUNNING)
        log_line("note: job %" PRId64 " still runs in that folder; --after %" PRId64
                 " would wait for it",
                 id, id);
    const char *loss = NULL;

    FOR_EACH (attempt, attempts)
        if (attempt->runs.count > 0) {
            spec->chdir = attempt->folder;
            loss = folder_loss(attempt->folder_state);
        }
    if (spec->chdir && loss)
        return fail(err, ERROR_REFUSED,
                    "--from: the folder of job %" PRId64 " %s; rerun that job, or give --chdir %s "
                    "to run in what is left",
                    id, loss, spec->chdir);
    if (!spec->chdir && job.started_at)
        return fail(err, ERROR_FORBIDDEN, "--from: the folder of job %" PRId64 " is private to %s",
                    id, job.user);
    if (!spec->chdir)
        return fail(err, ERROR_CONFLICT, "--from: job %" PRId64 " never ran, so it has no folder",
                    id);
    if (spec->clusters.count > 0 && !texts_have(spec->clusters, job.cluster))
        return fail(err, ERROR_CONFLICT,
                    "--from: the folder of job %" PRId64 " is on %s, which --cluster rules out", id,
                    job.cluster);
    spec->clusters = (struct texts){ 0 };
    LIST_ADD(session->arena, spec->clusters, job.cluster);
    return 0;
}

int place_resolve(struct session *session, const struct job_settings *settings, struct spec *spec,
                  struct error *err)
{
    if (settings->here + (settings->from != 0) + (settings->spec.chdir != NULL) > 1)
        return fail(err, ERROR_USAGE, "give only one of --here, --chdir and --from");
    if (settings->from)
        return take_folder_of(session, settings->from, spec, err);
    if (!settings->here)
        return 0;
    if (path_absolute(session->arena, "", &spec->chdir, err) < 0)
        return -1;
    return spec->clusters.count > 0 ? 0 : find_this_cluster(session, &spec->clusters, err);
}
