#include "submit/workdir.h"

#include <inttypes.h>
#include <string.h>
#include <sys/utsname.h>

#include "berth/os/file.h"
#include "berth/os/log.h"
#include "berth/os/registry.h"
#include "client/follow.h"
#include "client/group.h"

bool runs_in_place(const struct job_settings *settings)
{
    return settings->here || settings->spec.chdir;
}

struct own_agent {
    const char *cluster;
};

#define RECORD struct own_agent
static const struct schema own_agent_schema = SCHEMA(FIELD(cluster));
#undef RECORD

/* The cluster of the agents in the home folder; NULL if there is none, or if they serve several. */
static const char *cluster_of_home(struct arena *arena)
{
    struct texts folders = registry_home_folders(arena), clusters = { 0 };
    struct error ignored; /* that folder has no agent */
    struct own_agent own;

    FOR_EACH (folder, folders)
        if (file_load(arena, path_join(arena, *folder, "identity.json"), &own_agent_schema, &own,
                      &ignored)
                == 0
            && own.cluster)
            texts_add_once(arena, &clusters, own.cluster);
    return clusters.count == 1 ? clusters.items[0] : NULL;
}

/* The same path on another cluster may hold something else, so --here must know which cluster this
 * host belongs to. That is the cluster of an agent that runs on this host. If no agent does, it is
 * the cluster that the agent's folder in $HOME names, since a site's login nodes share their
 * homes. */
static int find_this_cluster(struct session *session, struct texts *clusters, struct error *err)
{
    struct arena *arena = session->arena;
    struct agent_views agents;
    struct call get = { .path = "/v1/agents", .schema = &agent_view_schema, .list = &agents };
    struct utsname machine;

    if (session_call(session, &get, err) < 0)
        return -1;
    uname(&machine);
    FOR_EACH (agent, agents)
        if (text_equal(agent->host, machine.nodename) && !text_equal(agent->state, "revoked"))
            texts_add_once(arena, clusters, agent->cluster);
    const char *of_home = clusters->count == 0 ? cluster_of_home(arena) : NULL;

    if (of_home)
        LIST_ADD(arena, *clusters, of_home);
    if (clusters->count == 0)
        return fail(err, ERROR_REFUSED,
                    "--here needs a cluster's login node, and no agent runs on %s; if it is one, "
                    "say which with --cluster",
                    machine.nodename);
    return 0;
}

int outline_fetch(struct session *session, struct reference id, struct job_outline *outline,
                  struct error *err)
{
    struct group_view group;
    struct job_view job;

    if ((id.group ? group_fetch(session, id.group, "", &group, NULL, err)
                  : job_fetch(session, id.job, "", &job, NULL, err))
        < 0)
        return -1;
    *outline = id.group ? (struct job_outline){ group.user, group.state, group.started_at }
                        : (struct job_outline){ job.user, job.state, job.started_at };
    return 0;
}

/* Adds a job that --from names to the POLICY. If that job has not started yet, the new job waits
 * for it to succeed, as with --after. */
static int add_source(struct session *session, const char *id, struct policy *policy,
                      struct error *err)
{
    struct job_outline outline;
    struct reference reference;

    if (parse_reference(session->arena, id, &reference, err) < 0
        || outline_fetch(session, reference, &outline, err) < 0)
        return fail_within(err, "--from");
    if (job_state_is_final(outline.state) && !outline.has_started)
        return fail(err, ERROR_CONFLICT, "--from: %s%s never ran, so it has no files",
                    reference.job ? "job " : "", id);
    if (!job_state_is_final(outline.state) && outline.has_started && !texts_have(policy->after, id))
        log_line("note: %s%s still runs, so this job waits for it to end",
                 reference.job ? "job " : "", id);
    texts_add_once(session->arena, outline.has_started ? &policy->files_of : &policy->after, id);
    return 0;
}

static int add_sources(struct session *session, const struct job_settings *settings,
                       struct policy *policy, struct error *err)
{
    FOR_EACH (id, settings->from)
        if (add_source(session, *id, policy, err) < 0)
            return -1;
    FOR_EACH (take, settings->spec.policy.takes) {
        const char *id = text_until(session->arena, *take, ":");

        if (strchr(*take, ':') && !text_equal(strchr(*take, ':'), ":none")
            && !texts_have(policy_ids(session->arena, policy), id)
            && !text_equal(id, format_integer(session->arena, policy->continues)))
            texts_add_once(session->arena, &policy->after, id);
    }
    return 0;
}

struct references chain_ids(struct arena *arena, const struct policy *policy)
{
    struct references ids = { 0 };
    struct texts named = policy_ids(arena, policy);
    struct error ignored; /* spec_check() reports a bad id */

    if (policy->continues)
        LIST_ADD(arena, named, format_integer(arena, policy->continues));
    FOR_EACH (id, named)
        if (policy_takes_files(policy)
            && !texts_have(policy->takes, text_format(arena, "%s:none", *id)))
            parse_reference(arena, *id, list_append(arena, &ids, NULL, sizeof(struct reference)),
                            &ignored);
    return ids;
}

int chain_has_archive(struct session *session, const struct policy *policy, struct error *err)
{
    struct references ids = chain_ids(session->arena, policy);
    struct spec spec;
    struct call get = { .schema = &spec_schema, .record = &spec };

    FOR_EACH (id, ids) {
        get.path = reference_path(session->arena, *id, "/spec?show=1");
        if (session_call(session, &get, err) == 0 && spec.snapshot)
            return 1;
        if (get.status == 0)
            return -1;
    }
    return 0;
}

int workdir_resolve(struct session *session, const struct job_settings *settings, struct spec *spec,
                    struct error *err)
{
    if (settings->here + (settings->from.count > 0) + (settings->spec.chdir != NULL) > 1)
        return fail(err, ERROR_USAGE, "give only one of --here, --chdir and --from");
    if (add_sources(session, settings, &spec->policy, err) < 0)
        return -1;
    if (!settings->here)
        return 0;
    if (path_absolute(session->arena, "", &spec->chdir, err) < 0)
        return -1;
    return spec->clusters.count > 0 ? 0 : find_this_cluster(session, &spec->clusters, err);
}
