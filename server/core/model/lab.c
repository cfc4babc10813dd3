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

/* Several members may have an agent on one cluster. Those agents see the same nodes, so one survey
 * is shown. An online agent comes first, then one that serves USER, then the latest survey. */
static const struct lab_agent *best_informed(const struct lab *lab, const char *cluster,
                                             const char *user)
{
    const struct lab_agent *best = NULL;
    int best_rank = -1;

    FOR_EACH (agent, lab->agents) {
        int rank = 2 * agent->online + lab_agent_serves(agent, user);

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

struct cluster_views lab_clusters(struct arena *arena, const struct lab *lab, const char *user)
{
    struct cluster_views views = { 0 };

    FOR_EACH (name, lab->clusters) {
        const struct lab_agent *agent = best_informed(lab, *name, user);
        struct cluster_view view = { .name = *name };

        FOR_EACH (other, lab->agents)
            view.serves_you |= text_equal(other->cluster, *name) && lab_agent_serves(other, user);
        if (agent) {
            view.scheduler = agent->survey.scheduler;
            view.online = agent->online;
            view.surveyed_at = agent->surveyed_at;
            count_gpus(arena, &view, &agent->survey);
        }
        LIST_ADD(arena, views, view);
    }
    return views;
}
