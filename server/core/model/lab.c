#include "core/model/lab.h"

#include "berth/base/clock.h"

#define RECORD struct site
const struct schema site_schema =
    SCHEMA(FIELD(agent_id), FIELD(cluster), FIELD(owner), FIELD(shared), FIELD(online),
           RECORD_FIELD(survey, survey_schema), TIME_FIELD(surveyed_at), FIELD(pending));
#undef RECORD

bool site_serves(const struct site *site, const char *user)
{
    bool listed = texts_have(site->survey.serves, user) || texts_have(site->survey.serves, "all");

    return listed && (site->shared || text_equal(site->owner, user));
}

bool site_is_fresh(const struct site *site, int64_t now)
{
    return now - site->surveyed_at <= (3 * site->survey.poll_s + 10) * SECOND_MS;
}

struct site *lab_site(const struct lab *lab, int64_t agent_id)
{
    FOR_EACH (site, lab->sites)
        if (site->agent_id == agent_id)
            return site;
    return NULL;
}

/* Several members may have an agent on one cluster. Those agents see the same nodes, so one survey
 * is shown. An online agent comes first, then one that serves USER, then the latest survey. */
static const struct site *best_informed(const struct lab *lab, const char *cluster,
                                        const char *user)
{
    const struct site *best = NULL;
    int best_rank = -1;

    FOR_EACH (site, lab->sites) {
        int rank = 2 * site->online + site_serves(site, user);

        if (text_equal(site->cluster, cluster)
            && (!best || rank > best_rank
                || (rank == best_rank && site->surveyed_at > best->surveyed_at))) {
            best = site;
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
        LIST_ADD(arena, view->offers,
                 { offer->name, offer->partition, offer->gpu, offer->gpu_mem_gb, offer->max_time_s,
                   .queued = offer->hides_queue ? NONE : offer->queued, offer->preemptible });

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
        const struct site *site = best_informed(lab, *name, user);
        struct cluster_view view = { .name = *name };

        FOR_EACH (other, lab->sites)
            view.serves_you |= text_equal(other->cluster, *name) && site_serves(other, user);
        if (site) {
            view.scheduler = site->survey.scheduler;
            view.online = site->online;
            view.surveyed_at = site->surveyed_at;
            count_gpus(arena, &view, &site->survey);
        }
        LIST_ADD(arena, views, view);
    }
    return views;
}
