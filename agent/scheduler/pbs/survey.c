/* Fills in a survey from one PBS server. Each offer and each sum of waiting jobs (load.h) becomes a
 * set of nodes (reach.h). A job counts as queued for an offer if their two sets overlap. */
#include <string.h>

#include "scheduler/pbs/offers.h"
#include "scheduler/pbs/reach.h"

/* An offer that names one of this server's queues. */
struct target {
    struct offer *offer;
    const struct pbs_queue *queue;
    struct node_set nodes;
};

struct targets {
    LIST_OF(struct target);
};

struct offer_lists {
    LIST_OF(struct texts);
};

static struct node_set nodes_of(struct arena *arena, const struct pbs_server *server,
                                struct node_set of_queue, const struct offer *offer)
{
    struct texts parts = { 0 };

    LIST_ADD(arena, parts, text_or(offer->gres, ""));
    FOR_EACH (option, offer->options)
        LIST_ADD(arena, parts, text_or(text_after(*option, "-l"), ""));
    struct texts wants = pbs_wants(arena, texts_join(arena, parts, ","));
    struct node_set nodes = pbs_matching_nodes(arena, server, of_queue, wants);

    return offer->gpu ? pbs_gpu_nodes(arena, server, nodes, offer->gres ? NULL : offer->gpu)
                      : nodes;
}

/* The site's own trait for the offer's GPU model, so that someone who writes `gpu: v100` need not
 * know it. */
static const char *gres_for(const struct pbs_server *server, struct node_set nodes,
                            const struct offer *offer)
{
    FOR_EACH (node, server->nodes)
        if (node_set_has(nodes, node - server->nodes.items) && node->gres
            && (!node->gpu.memory_gb || node->gpu.memory_gb >= offer->gpu_mem_gb))
            return node->gres;
    return NULL;
}

static struct targets find_targets(struct arena *arena, struct arena *scratch,
                                   const struct pbs_server *server, const struct pbs_reach *reaches,
                                   struct offers offers)
{
    bool hides_queue =
        pbs_may_hide_jobs(server) && !stanza_flag(scratch, &server->stanza, "query_other_jobs");
    struct targets targets = { 0 };

    FOR_EACH (offer, offers) {
        const struct pbs_queue *queue =
            pbs_find_queue(scratch, server, pbs_queue_of(scratch, offer));

        if (!queue || !texts_have(server->addresses, pbs_address_of(offer)))
            continue;
        const struct pbs_reach *reach = &reaches[queue - server->queues.items];
        struct node_set nodes = nodes_of(scratch, server, reach->nodes, offer);

        if (offer->gpu && !offer->gres) {
            offer->gres = text_copy(arena, gres_for(server, nodes, offer));
            nodes = nodes_of(scratch, server, reach->nodes, offer);
        }
        offer->hides_queue = hides_queue;
        offer->is_stopped = !reach->is_open;
        LIST_ADD(scratch, targets, { offer, queue, nodes });
    }
    return targets;
}

/* Fills in each offer's `queued` and `gpus_used`. Jobs in a queue that is not started delay nobody,
 * and do not count as queued. */
static void count_jobs(struct arena *arena, const struct pbs_server *server,
                       const struct pbs_reach *reaches, struct targets targets)
{
    struct node_set with_gpus = node_set_empty(arena, server);

    FOR_EACH (node, server->nodes)
        if (node->size.gpus > 0)
            node_set_add(with_gpus, node - server->nodes.items);
    FOR_EACH (demand, server->load->demands) {
        const struct pbs_queue *queue = pbs_find_queue(arena, server, demand->queue);

        if (!queue)
            continue;
        const struct pbs_reach *reach = &reaches[queue - server->queues.items];
        struct arena scratch = { 0 };
        struct node_set nodes = pbs_matching_nodes(&scratch, server, reach->nodes, demand->wants);

        if (demand->needs_gpus)
            node_set_keep(nodes, with_gpus);
        FOR_EACH (target, targets) {
            struct offer *offer = target->offer;

            if (queue == target->queue)
                offer->gpus_used = MIN(offer->gpus_used + demand->own_gpus, INT32_MAX);
            if (reach->is_started && node_sets_meet(nodes, target->nodes))
                offer->queued = MIN(offer->queued + demand->waiting, INT32_MAX);
        }
        arena_free(&scratch);
    }
}

/* Thousands of nodes have the same few lists of offers, so equal lists share one copy. */
static struct texts shared_list(struct arena *arena, struct offer_lists *lists, struct texts names)
{
    size_t size = names.count * sizeof *names.items;

    FOR_EACH (list, *lists)
        if (list->count == names.count && memcmp(list->items, names.items, size) == 0)
            return *list;
    LIST_ADD(arena, *lists, { arena_copy(arena, names.items, size), names.count, names.count });
    return *LIST_LAST(*lists);
}

/* The vnodes of a host that the same offers reach are one node. */
static void add_vnode(struct arena *arena, struct node_list *host, struct nodes vnode)
{
    FOR_EACH (part, *host) {
        if (part->offers.items == vnode.offers.items) {
            pbs_add_size(part, &vnode);
            return;
        }
    }
    LIST_ADD(arena, *host, vnode);
}

/* Every job needs a CPU and some memory, so a node without either has nothing free. */
static void add_host(struct arena *arena, struct node_list host, struct survey *survey)
{
    FOR_EACH (part, host) {
        if (part->cpus_free == 0 || (part->mem_mib > 0 && part->mem_free_mib == 0))
            part->gpus_free = part->cpus_free = part->mem_free_mib = 0;
        if (part->cpus > 0)
            nodes_add(arena, &survey->nodes, *part);
    }
}

/* A node that only stopped queues reach has nothing free. */
static void count_nodes(struct arena *arena, struct arena *scratch, const struct pbs_server *server,
                        struct targets targets, struct survey *survey)
{
    struct node_list *hosts = arena_alloc(scratch, server->nodes.count * sizeof *hosts);
    struct offer_lists lists = { 0 };
    struct texts names = { arena_alloc(scratch, targets.count * sizeof *names.items) };

    FOR_EACH (node, server->nodes) {
        struct nodes size = node->size;
        bool is_open = false;

        names.count = 0;
        FOR_EACH (target, targets) {
            if (node_set_has(target->nodes, node - server->nodes.items)) {
                names.items[names.count++] = target->offer->name;
                is_open |= !target->offer->is_stopped;
            }
        }
        if (names.count == 0)
            continue;
        if (!is_open)
            size.gpus_free = size.cpus_free = size.mem_free_mib = 0;
        size.offers = shared_list(arena, &lists, names);
        add_vnode(scratch, &hosts[node->first_of_host], size);
    }
    for (size_t i = 0; i < server->nodes.count; i++)
        add_host(arena, hosts[i], survey);
}

bool pbs_may_hide_jobs(const struct pbs_server *server)
{
    return !server->load->shows_others;
}

void pbs_fill_survey(struct arena *arena, const struct pbs_server *server, struct survey *survey)
{
    struct arena scratch = { 0 };
    const struct pbs_reach *reaches = pbs_queue_reaches(&scratch, server);
    struct targets targets = find_targets(arena, &scratch, server, reaches, survey->offers);

    count_jobs(&scratch, server, reaches, targets);
    count_nodes(arena, &scratch, server, targets, survey);
    arena_free(&scratch);
}
