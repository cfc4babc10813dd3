#include "scheduler/pbs/offers.h"

/* What an offer asks of one server. */
struct request {
    struct offer *offer;
    const struct pbs_queue *queue;
    struct texts wants;
};

struct requests {
    LIST_OF(struct request);
};

static struct texts wants_of(struct arena *arena, const struct offer *offer)
{
    struct texts parts = { 0 };

    LIST_ADD(arena, parts, text_or(offer->gres, ""));
    FOR_EACH (option, offer->options)
        LIST_ADD(arena, parts, text_or(text_after(*option, "-l"), ""));
    return pbs_wants(arena, texts_join(arena, parts, ","));
}

/* Many sites do not say what their GPUs are, and the offer is then believed. */
static bool has_gpus_of(const struct pbs_node *node, const struct offer *offer)
{
    if (!offer->gpu)
        return true;
    return node->size.gpus > 0
           && (offer->gres || !node->gpu.model || text_equal(node->gpu.model, offer->gpu));
}

static bool reaches(const struct pbs_server *server, const struct request *request,
                    const struct pbs_node *node)
{
    return has_gpus_of(node, request->offer)
           && pbs_reaches(server, request->queue, request->wants, node);
}

/* Someone who writes `gpu: v100` should not have to know what the site calls it. */
static void find_gres(struct arena *arena, const struct pbs_server *server, struct request *request)
{
    struct offer *offer = request->offer;

    FOR_EACH (node, server->nodes)
        if (offer->gpu && !offer->gres && reaches(server, request, node)
            && (!node->gpu.memory_gb || node->gpu.memory_gb >= offer->gpu_mem_gb))
            offer->gres = node->gres;
    request->wants = wants_of(arena, offer);
}

static void count_jobs(struct arena *arena, const struct pbs_server *server,
                       const struct request *request, const char *user)
{
    const struct pbs_node *sample = NULL;

    FOR_EACH (node, server->nodes)
        sample = !sample && reaches(server, request, node) ? node : sample;
    if (!sample)
        return;
    FOR_EACH (job, server->jobs) {
        const struct pbs_queue *queue = pbs_find_queue(arena, server, job->queue);

        if (queue == request->queue && text_equal(job->owner, user))
            request->offer->gpus_used =
                MIN(request->offer->gpus_used + job->running * job->gpus, INT32_MAX);
        request->offer->queued += job->contends && (!job->gpus || sample->size.gpus > 0)
                                  && pbs_reaches(server, queue, job->wants, sample);
    }
}

/* A stopped queue takes jobs but starts none, so nothing is free through it alone. */
static void count_node(struct arena *arena, const struct pbs_server *server,
                       struct requests requests, const struct pbs_node *node, struct survey *survey)
{
    struct nodes size = node->size;
    bool started = false;

    FOR_EACH (request, requests) {
        if (reaches(server, request, node)) {
            LIST_ADD(arena, size.offers, request->offer->name);
            started = started || stanza_flag(arena, &request->queue->stanza, "started");
        }
    }
    if (!started)
        size.gpus_free = size.cpus_free = size.mem_free_mib = 0;
    if (size.offers.count > 0)
        nodes_add(arena, &survey->nodes, size);
}

void pbs_fill_survey(struct arena *arena, const struct pbs_server *server, const char *user,
                     struct survey *survey)
{
    struct requests requests = { 0 };

    FOR_EACH (offer, survey->offers)
        if (texts_have(server->addresses, pbs_address_of(offer)))
            LIST_ADD(arena, requests,
                     { offer, pbs_find_queue(arena, server, pbs_queue_of(arena, offer)),
                       wants_of(arena, offer) });
    FOR_EACH (request, requests) {
        find_gres(arena, server, request);
        count_jobs(arena, server, request, user);
    }
    FOR_EACH (node, server->nodes)
        count_node(arena, server, requests, node, survey);
}
