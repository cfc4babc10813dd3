#include "core/model/lab.h"

#include "berth/base/clock.h"

#define RECORD struct lab_agent
const struct schema lab_agent_schema =
    SCHEMA(FIELD(agent_id), FIELD(cluster), FIELD(owner), FIELD(shared), FIELD(online),
           RECORD_FIELD(survey, survey_schema), TIME_FIELD(surveyed_at), FIELD(pending),
           LIST_FIELD(builds, build_view_schema));
#undef RECORD

bool lab_agent_serves(const struct lab_agent *agent, const char *user)
{
    bool listed = texts_have(agent->survey.serves, user) || texts_have(agent->survey.serves, "all");

    return listed && (agent->shared || text_equal(agent->owner, user));
}

bool lab_agent_is_fresh(const struct lab_agent *agent, int64_t now)
{
    return now - agent->surveyed_at <= (3 * agent->survey.poll_s + 10) * SECOND_MS;
}

struct lab_agent *lab_agent_find(const struct lab *lab, int64_t agent_id)
{
    FOR_EACH (agent, lab->agents)
        if (agent->agent_id == agent_id)
            return agent;
    return NULL;
}

static enum cluster_state state_by_agent(const struct lab_agent *agent, int64_t now,
                                         const char *user)
{
    return !agent->online                    ? CLUSTER_OFFLINE
           : !lab_agent_is_fresh(agent, now) ? CLUSTER_SCHEDULER_DOWN
           : !lab_agent_serves(agent, user)  ? CLUSTER_NOT_YOURS
                                             : CLUSTER_ONLINE;
}

/* Several members may have an agent on one cluster. Those agents see the same nodes, so one survey
 * is shown. A fresh survey comes first, then an online agent, then one that serves USER, then the
 * latest survey. */
static const struct lab_agent *best_informed(const struct lab *lab, const char *cluster,
                                             const char *user)
{
    const struct lab_agent *best = NULL;
    int best_rank = -1;

    FOR_EACH (agent, lab->agents) {
        int rank = 4 * lab_agent_is_fresh(agent, lab->now) + 2 * agent->online
                   + lab_agent_serves(agent, user);

        if (text_equal(agent->cluster, cluster)
            && (!best || rank > best_rank
                || (rank == best_rank && agent->surveyed_at > best->surveyed_at))) {
            best = agent;
            best_rank = rank;
        }
    }
    return best;
}

static struct gpu_view *gpu_view_for(struct arena *arena, struct cluster_view *view,
                                     const struct offer *offer)
{
    FOR_EACH (gpu, view->gpus)
        if (text_equal(gpu->model, offer->gpu) && gpu->memory_gb == offer->gpu_mem_gb)
            return gpu;
    LIST_ADD(arena, view->gpus, { .model = offer->gpu, .memory_gb = offer->gpu_mem_gb });
    return LIST_LAST(view->gpus);
}

static void count_gpus(struct arena *arena, struct cluster_view *view, const struct survey *survey)
{
    FOR_EACH (offer, survey->offers)
        if (offer->prepare != PREPARES_ON_LOGIN)
            LIST_ADD(arena, view->offers,
                     { offer->name, offer->partition, offer->gpu, offer->gpu_mem_gb,
                       offer->max_time_s, .queued = offer->hides_queue ? NONE : offer->queued,
                       offer->preemptible });

    FOR_EACH (nodes, survey->nodes) {
        int64_t total = nodes->count * nodes->gpus, free = nodes->count * nodes->gpus_free;
        struct gpu_view *gpu = NULL;
        bool is_open = false;

        FOR_EACH (shown, view->offers) {
            const struct offer *offer = offer_named(survey->offers, shown->name);

            if (!offer->gpu || !texts_have(nodes->offers, offer->name))
                continue;
            shown->gpus_total += total;
            shown->gpus_free += offer->is_stopped ? 0 : free;
            is_open |= !offer->is_stopped;
            gpu = gpu ? gpu : gpu_view_for(arena, view, offer);
            gpu->queued = offer->hides_queue ? NONE : MAX(gpu->queued, offer->queued);
        }
        if (gpu) { /* once, however many offers reach these nodes */
            gpu->total += total;
            gpu->free += is_open ? free : 0;
            view->gpus_total += total;
            view->gpus_free += is_open ? free : 0;
        }
    }
}

/* The state is that of the best agent that serves USER, since a colleague's agent is of no use to
 * them. If none serves USER, it is that of the best of the others. */
static void set_state(struct cluster_view *view, const struct lab *lab, const char *user)
{
    enum cluster_state of_serving = CLUSTER_NOT_JOINED, of_others = CLUSTER_NOT_JOINED;

    FOR_EACH (agent, lab->agents) {
        if (!text_equal(agent->cluster, view->name))
            continue;
        enum cluster_state *best = lab_agent_serves(agent, user) ? &of_serving : &of_others;

        *best = MAX(*best, state_by_agent(agent, lab->now, user));
        view->online |= agent->online;
    }
    view->serves_you = of_serving != CLUSTER_NOT_JOINED;
    view->state = view->serves_you ? of_serving : of_others;
}

struct cluster_views lab_clusters(struct arena *arena, const struct lab *lab, const char *user)
{
    struct cluster_views views = { 0 };

    FOR_EACH (name, lab->clusters) {
        const struct lab_agent *agent = best_informed(lab, *name, user);
        struct cluster_view view = { .name = *name };

        set_state(&view, lab, user);
        if (agent) {
            view.scheduler = agent->survey.scheduler;
            view.stale = !lab_agent_is_fresh(agent, lab->now);
            view.surveyed_at = agent->surveyed_at;
            count_gpus(arena, &view, &agent->survey);
        }
        LIST_ADD(arena, views, view);
    }
    return views;
}

/* Adds USED to the rows of its model, as far as they have GPUs that are not free. */
static void add_ours(struct cluster_view *cluster, const struct used_gpus *used)
{
    int64_t left = used->gpus;

    for (int any_size = 0; any_size <= 1; any_size++) {
        FOR_EACH (gpu, cluster->gpus) {
            if (!text_equal(gpu->model, used->model)
                || !(any_size || gpu->memory_gb == used->memory_gb))
                continue;
            int64_t added = MIN(left, gpu->total - gpu->free - gpu->ours);

            gpu->ours += added;
            left -= added;
        }
    }
}

void clusters_add_ours(struct cluster_views clusters, struct used_gpus_list all_used)
{
    FOR_EACH (cluster, clusters)
        FOR_EACH (used, all_used)
            if (text_equal(used->cluster, cluster->name))
                add_ours(cluster, used);
}

/* Agents on one login list the same jobs, unless one has `import: off`. So of those agents, the
 * fresh one that lists the most is counted. */
int64_t lab_direct_queued(const struct lab *lab)
{
    int64_t jobs = 0;

    FOR_EACH (agent, lab->agents) {
        int64_t counted = 0;

        for (const struct lab_agent *earlier = lab->agents.items; earlier < agent; earlier++)
            if (text_equal(earlier->cluster, agent->cluster)
                && text_equal(earlier->survey.login.account, agent->survey.login.account)
                && lab_agent_is_fresh(earlier, lab->now))
                counted = MAX(counted, earlier->survey.direct_queued);
        if (lab_agent_is_fresh(agent, lab->now))
            jobs += MAX(0, agent->survey.direct_queued - counted);
    }
    return jobs;
}
