#include "setup/folders.h"

#include <strings.h>

#include "berth/os/file.h"
#include "berth/os/registry.h"
#include "profile/discovery.h"

static void add_agent(struct arena *arena, const char *dir, struct agents *agents)
{
    struct error ignored; /* a folder without a sound identity can join again */
    struct agent agent;

    FOR_EACH (known, *agents)
        if (text_equal(path_real(arena, known->dir), path_real(arena, dir)))
            return;
    if (!file_exists(dir) || agent_locate(arena, dir, &agent, &ignored) < 0)
        return;
    if (agent_load_identity(arena, &agent, &ignored) < 0)
        agent.identity = (struct identity){ 0 };
    LIST_ADD(arena, *agents, agent);
}

struct agents folders_list(struct arena *arena)
{
    struct texts dirs = registry_all_folders(arena);
    struct agents agents = { 0 };

    FOR_EACH (dir, dirs)
        add_agent(arena, *dir, &agents);
    return agents;
}

bool is_same_lab(const struct setup_plan *plan, const struct credentials *credentials)
{
    return text_equal(credentials->url, plan->url)
           || (plan->authority && text_equal(credentials->authority, plan->authority));
}

static bool is_the_users(const struct setup_plan *plan, const struct agent *agent)
{
    return text_equal(agent->identity.owner, plan->user)
           && is_same_lab(plan, &agent->identity.server);
}

/* While the scheduler gives no answer, an agent that has run on this host is this cluster's. */
static bool is_here(struct arena *arena, const struct agent *agent, const char *cluster_id)
{
    const char *saved_id = discovery_cluster_id(arena, agent);

    if (saved_id && cluster_id)
        return text_equal(saved_id, cluster_id);
    return registry_has_run_here(arena, agent->dir);
}

const char *folders_cluster_here(struct arena *arena, struct agents agents,
                                 const struct setup_plan *plan, const char *cluster_id)
{
    FOR_EACH (agent, agents)
        if (is_the_users(plan, agent) && is_here(arena, agent, cluster_id))
            return agent->identity.cluster;
    return NULL;
}

static int choose_free(struct arena *arena, const struct setup_plan *plan, const char *name,
                       struct agent *agent, struct error *err)
{
    struct texts dirs =
        TEXTS(USUAL_AGENT_FOLDER, text_format(arena, USUAL_AGENT_FOLDER "-%s", name),
              text_format(arena, USUAL_AGENT_FOLDER "-%s-%s", name, plan->user));

    FOR_EACH (dir, dirs) {
        if (agent_locate(arena, *dir, agent, err) < 0)
            return -1;
        if (!file_exists(agent_path(arena, agent, AGENT_IDENTITY))
            && !file_exists(agent_path(arena, agent, AGENT_PROFILE)))
            return 0;
    }
    return fail(err, ERROR_CONFLICT, "%s has another agent; remove that, or give another --name",
                agent->dir);
}

/* An agent that has served this cluster and lost its identity keeps its profile and its jobs. */
int folders_choose(struct arena *arena, struct agents agents, const struct setup_plan *plan,
                   const char *name, const char *cluster_id, struct agent *agent, struct error *err)
{
    const char *name_here = folders_cluster_here(arena, agents, plan, cluster_id);

    FOR_EACH (known, agents) {
        if (!is_the_users(plan, known) || strcasecmp(known->identity.cluster, name) != 0)
            continue;
        const char *saved_id = discovery_cluster_id(arena, known);

        *agent = *known;
        /* One login node can serve several clusters, of which a login shell shows only one. */
        if (saved_id && cluster_id && !text_equal(saved_id, cluster_id)
            && !registry_has_run_here(arena, known->dir))
            return fail(err, ERROR_CONFLICT,
                        "your agent for %s serves '%s', and this cluster is '%s'; give another "
                        "--name. If the cluster was only renamed, remove %s",
                        name, saved_id, cluster_id, agent_path(arena, known, DISCOVERY_FILE));
        return 0;
    }
    if (name_here)
        return fail(err, ERROR_CONFLICT,
                    "this cluster is connected already, as %s; leave out --name", name_here);
    FOR_EACH (known, agents) {
        *agent = *known;
        if (!known->identity.cluster && is_here(arena, known, cluster_id))
            return 0;
    }
    if (plan->must_exist)
        return fail(err, ERROR_NOT_FOUND,
                    "this account has no agent of yours for %s; `berth connect %s` makes one", name,
                    plan->destination);
    return choose_free(arena, plan, name, agent, err);
}
