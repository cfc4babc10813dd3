#include <string.h>

#include "scheduler/naming.h"
#include "scheduler/numbers.h"
#include "scheduler/pbs/offers.h"
#include "scheduler/pbs/reach.h"

/* An access list has entries such as "ada@*", "+lab" and "-bob". The first that matches decides. */
static bool lists(struct arena *arena, const char *list, const char *name)
{
    struct texts entries = text_words(arena, list, ", ");

    FOR_EACH (entry, entries) {
        const char *who = text_until(arena, *entry + strspn(*entry, "+-"), "@");

        if (texts_have(TEXTS(name, "*", ""), who))
            return **entry != '-';
    }
    return false;
}

/* Whether the queue admits one of the user's groups. A job runs under the primary group by default,
 * so for any other group the offer gets a group_list option. */
static bool admits_group(struct arena *arena, const struct stanza *queue,
                         const struct pbs_user *user, struct offer *offer)
{
    if (!stanza_flag(arena, queue, "acl_group_enable"))
        return true;
    FOR_EACH (group, user->groups) {
        if (!lists(arena, stanza_text(arena, queue, "acl_groups"), *group))
            continue;
        if (group != user->groups.items)
            LIST_ADD(arena, offer->options, text_format(arena, "-W group_list=%s", *group));
        return true;
    }
    return false;
}

static bool admits(struct arena *arena, const struct stanza *queue, const struct pbs_user *user,
                   struct offer *offer)
{
    return stanza_flag(arena, queue, "enabled") && !stanza_flag(arena, queue, "from_route_only")
           && (!stanza_flag(arena, queue, "acl_user_enable")
               || lists(arena, stanza_text(arena, queue, "acl_users"), user->name))
           && admits_group(arena, queue, user, offer);
}

/* The user's limit of GPUs, from "[u:PBS_GENERIC=4],[u:ada=8]". Each entry can also be on a line of
 * its own. */
static int64_t gpus_per_user(struct arena *arena, const struct stanza *stanza, const char *user)
{
    struct texts lines = text_words(arena, stanza->body, "\n");
    int64_t own = 0, anyones = stanza_count(arena, stanza, "max_user_res.ngpus");

    FOR_EACH (line, lines) {
        const char *limits = text_or(text_after(*line, "max_run_res.ngpus = "), "");

        own = MAX(own, leading_count(pbs_past(limits, text_format(arena, "u:%s=", user))));
        anyones = MAX(anyones, leading_count(pbs_past(limits, "u:PBS_GENERIC=")));
    }
    return own ? own : anyones;
}

/* Sets the limits that the offer does not have yet. It is called for the queue and then for the
 * server, so the server's limits apply where the queue has none. */
static void take_limits(struct arena *arena, const struct stanza *stanza, const char *user,
                        struct offer *offer)
{
    if (!offer->max_time_s)
        offer->max_time_s = stanza_seconds(arena, stanza, "resources_max.walltime");
    if (!offer->default_time_s)
        offer->default_time_s = stanza_seconds(arena, stanza, "resources_default.walltime");
    if (!offer->max_gpus)
        offer->max_gpus = gpus_per_user(arena, stanza, user);
}

/* Copies the node's GPUs into the offer. Their model comes from a trait of the node or the driver's
 * name for the card, or failing those from the queue's name. */
static void describe_gpus(struct arena *arena, struct pbs_node node, struct offer *offer)
{
    if (!node.gpu.model)
        pbs_learn_gpu(arena, &node, offer->partition);
    offer->gpu = text_or(node.gpu.model, "unknown");
    offer->gpu_mem_gb = node.gpu.memory_gb;
    offer->gres = node.gres;
}

/* Nodes that a request cannot tell apart share one offer, which promises the least GPU memory among
 * them. */
static void add_offer(struct arena *arena, const struct pbs_node *node, struct offer offer,
                      struct offers *offers)
{
    if (node->size.gpus > 0)
        describe_gpus(arena, *node, &offer);
    else
        offer.max_gpus = 0;
    FOR_EACH (known, *offers) {
        if (text_equal(known->partition, offer.partition) && text_equal(known->gpu, offer.gpu)
            && text_equal(known->gres, offer.gres)) {
            known->gpu_mem_gb = MIN(known->gpu_mem_gb, offer.gpu_mem_gb);
            return;
        }
    }
    LIST_ADD(arena, *offers, offer);
}

static void add_offers(struct arena *arena, const struct pbs_server *server,
                       const struct pbs_queue *queue, const struct pbs_reach *reaches,
                       const struct pbs_user *user, struct offers *offers)
{
    struct node_set nodes = reaches[queue - server->queues.items].nodes;
    struct node_set for_gpus = pbs_gpu_nodes(arena, server, nodes, NULL);
    struct offer offer = { .partition = queue->stanza.name };

    if (!admits(arena, &queue->stanza, user, &offer))
        return;
    take_limits(arena, &queue->stanza, user->name, &offer);
    take_limits(arena, &server->stanza, user->name, &offer);
    FOR_EACH (node, server->nodes) {
        size_t index = node - server->nodes.items;

        /* A vnode without GPUs gives no CPU offer if its host has GPUs. */
        if (node_set_has(nodes, index)
            && (node->size.gpus > 0 || (node->size.cpus > 0 && !node_set_has(for_gpus, index))))
            add_offer(arena, node, offer, offers);
    }
}

struct offers pbs_discover_offers(struct arena *arena, const struct pbs_server *server,
                                  const struct pbs_user *user)
{
    const struct pbs_queue *usual = pbs_find_queue(arena, server, "");
    const struct pbs_reach *reaches = pbs_queue_reaches(arena, server);
    struct offers offers = { 0 };

    if (usual)
        add_offers(arena, server, usual, reaches, user, &offers);
    FOR_EACH (queue, server->queues)
        if (queue != usual)
            add_offers(arena, server, queue, reaches, user, &offers);
    offers_finish(arena, offers);
    return offers;
}
