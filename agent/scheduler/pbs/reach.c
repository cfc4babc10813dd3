#include "scheduler/pbs/reach.h"

#include <string.h>

#define MOST_HOPS 3 /* routing queues can form a circle */
#define WORD_BITS 64

struct node_set node_set_empty(struct arena *arena, const struct pbs_server *server)
{
    size_t count = DIVIDE_UP(server->nodes.count, WORD_BITS);

    return (struct node_set){ arena_alloc(arena, count * sizeof(uint64_t)), count };
}

void node_set_add(struct node_set set, size_t node)
{
    set.words[node / WORD_BITS] |= UINT64_C(1) << node % WORD_BITS;
}

bool node_set_has(struct node_set set, size_t node)
{
    return set.words[node / WORD_BITS] >> node % WORD_BITS & 1;
}

bool node_sets_meet(struct node_set a, struct node_set b)
{
    for (size_t i = 0; i < a.count; i++)
        if (a.words[i] & b.words[i])
            return true;
    return false;
}

void node_set_keep(struct node_set set, struct node_set other)
{
    for (size_t i = 0; i < set.count; i++)
        set.words[i] &= other.words[i];
}

static struct node_set nodes_with(struct arena *arena, const struct pbs_server *server,
                                  const char *trait)
{
    struct node_set nodes = node_set_empty(arena, server);
    int64_t index = name_map_get(server->trait_by_name, trait);

    if (index != NONE)
        FOR_EACH (node, server->traits.items[index])
            node_set_add(nodes, *node);
    return nodes;
}

/* Understands Moab's "a|b" and "!a". */
static struct node_set nodes_meeting(struct arena *arena, const struct pbs_server *server,
                                     const char *want)
{
    struct texts choices = text_words(arena, want, "|");
    struct node_set met = node_set_empty(arena, server);

    FOR_EACH (choice, choices) {
        bool is_negated = **choice == '!';
        struct node_set having = nodes_with(arena, server, *choice + is_negated);

        for (size_t i = 0; i < met.count; i++)
            met.words[i] |= is_negated ? ~having.words[i] : having.words[i];
    }
    return met;
}

/* A resource that no node has as a trait, such as "place=scatter", does not narrow the choice. */
struct node_set pbs_matching_nodes(struct arena *arena, const struct pbs_server *server,
                                   struct node_set among, struct texts wants)
{
    struct node_set nodes = { arena_copy(arena, among.words, among.count * sizeof(uint64_t)),
                              among.count };
    struct arena scratch = { 0 };

    FOR_EACH (want, wants)
        if (!strchr(*want, '=')
            || name_map_get(server->resources, text_until(&scratch, *want, "=")) != NONE)
            node_set_keep(nodes, nodes_meeting(&scratch, server, *want));
    arena_free(&scratch);
    return nodes;
}

struct node_set pbs_gpu_nodes(struct arena *arena, const struct pbs_server *server,
                              struct node_set among, const char *model)
{
    struct node_set nodes = node_set_empty(arena, server), hosts = node_set_empty(arena, server);
    const struct pbs_node *all = server->nodes.items;

    for (size_t i = 0; i < server->nodes.count; i++) {
        if (node_set_has(among, i) && all[i].size.gpus > 0
            && (!model || !all[i].gpu.model || text_equal(all[i].gpu.model, model))) {
            node_set_add(nodes, i);
            node_set_add(hosts, all[i].first_of_host);
        }
    }
    for (size_t i = 0; i < server->nodes.count; i++)
        if (node_set_has(among, i) && all[i].size.gpus == 0
            && node_set_has(hosts, all[i].first_of_host))
            node_set_add(nodes, i);
    return nodes;
}

/* A queue that has nodes set aside for it uses only those, and no other queue uses them. */
static struct node_set nodes_of_queue(struct arena *arena, const struct pbs_server *server,
                                      const struct pbs_queue *queue)
{
    struct node_set own = node_set_empty(arena, server), common = node_set_empty(arena, server);

    for (size_t i = 0; i < server->nodes.count; i++) {
        const char *owner = server->nodes.items[i].queue;

        if (!owner || text_equal(owner, queue->stanza.name))
            node_set_add(owner ? own : common, i);
    }
    return pbs_matching_nodes(arena, server, node_sets_meet(own, own) ? own : common, queue->wants);
}

static void follow_routes(struct arena *arena, const struct pbs_server *server,
                          const struct pbs_queue *queue, struct pbs_reach *reaches)
{
    struct pbs_reach *reach = &reaches[queue - server->queues.items];
    bool started = stanza_flag(arena, &queue->stanza, "started");
    bool enabled = stanza_flag(arena, &queue->stanza, "enabled");

    FOR_EACH (route, queue->routes) {
        const struct pbs_queue *next = pbs_find_queue(arena, server, *route);

        if (!next)
            continue;
        const struct pbs_reach *further = &reaches[next - server->queues.items];

        for (size_t i = 0; i < reach->nodes.count; i++)
            reach->nodes.words[i] |= further->nodes.words[i];
        reach->is_started |= started && further->is_open;
        reach->is_open |= started && enabled && further->is_open;
    }
}

const struct pbs_reach *pbs_queue_reaches(struct arena *arena, const struct pbs_server *server)
{
    struct pbs_reach *reaches = arena_alloc(arena, server->queues.count * sizeof *reaches);

    FOR_EACH (queue, server->queues) {
        bool executes = queue->routes.count == 0;
        bool started = executes && stanza_flag(arena, &queue->stanza, "started");

        reaches[queue - server->queues.items] =
            (struct pbs_reach){ executes ? nodes_of_queue(arena, server, queue)
                                         : node_set_empty(arena, server),
                                started, started && stanza_flag(arena, &queue->stanza, "enabled") };
    }
    for (int hop = 0; hop < MOST_HOPS; hop++)
        FOR_EACH (queue, server->queues)
            if (queue->routes.count > 0)
                follow_routes(arena, server, queue, reaches);
    return reaches;
}
