#include "scheduler/pbs/server.h"

#include <string.h>

#include "berth/base/limits.h"
#include "scheduler/pbs/variant.h"

struct pbs_server pbs_server_make(struct arena *arena, const struct pbs_variant *variant)
{
    static const struct pbs_load no_jobs;

    return (struct pbs_server){ arena,
                                variant,
                                &no_jobs,
                                .stanza.body = "",
                                .trait_by_name = name_map_make(arena),
                                .resources = name_map_make(arena),
                                .node_by_name = name_map_make(arena),
                                .node_by_host = name_map_make(arena) };
}

bool pbs_learn_gpu(struct arena *arena, struct pbs_node *node, const char *text)
{
    struct gpu gpu = gpu_identify(arena, text);

    if (!gpu.model || (node->gpu.model && (node->gpu.memory_gb || !gpu.memory_gb)))
        return false;
    node->gpu = gpu;
    return true;
}

void pbs_leave_free(struct nodes *size, int64_t gpus, int64_t cpus, int64_t mem_mib)
{
    size->gpus_free = MAX(0, size->gpus - gpus);
    size->cpus_free = MAX(0, size->cpus - cpus);
    size->mem_free_mib = MAX(0, size->mem_mib - mem_mib);
}

void pbs_add_size(struct nodes *sum, const struct nodes *size)
{
    sum->gpus = MIN(sum->gpus + size->gpus, LIMIT_COUNT);
    sum->cpus = MIN(sum->cpus + size->cpus, LIMIT_COUNT);
    sum->mem_mib = MIN(sum->mem_mib + size->mem_mib, LIMIT_MEM_MIB);
    sum->gpus_free = MIN(sum->gpus_free + size->gpus_free, sum->gpus);
    sum->cpus_free = MIN(sum->cpus_free + size->cpus_free, sum->cpus);
    sum->mem_free_mib = MIN(sum->mem_free_mib + size->mem_free_mib, sum->mem_mib);
}

static void add_trait(struct pbs_server *server, struct arena *scratch, const char *trait,
                      size_t node)
{
    struct arena *arena = server->arena;
    size_t index = name_map_get_or_set(server->trait_by_name, trait, server->traits.count);

    if (index == server->traits.count) {
        LIST_ADD(arena, server->traits, { 0 });
        if (strchr(trait, '='))
            name_map_set(server->resources, text_until(scratch, trait, "="), 0);
    }
    LIST_ADD(arena, server->traits.items[index], node);
}

void pbs_add_node(void *context, struct arena *scratch, const struct stanza *stanza)
{
    struct pbs_server *server = context;
    struct arena *arena = server->arena;
    const char *host = stanza_text(scratch, stanza, "resources_available.host");
    size_t index = server->nodes.count;
    struct pbs_node node = { 0 };
    struct texts traits = server->variant->read_node(scratch, stanza, server->load, &node);

    if (!node.size.cpus && !node.size.gpus && !node.size.mem_mib) /* true of most natural vnodes */
        return;
    node.name = text_copy(arena, stanza->name);
    node.host = *host ? text_copy(arena, host) : node.name;
    node.queue = text_copy(arena, node.queue);
    node.gpu.model = text_copy(arena, node.gpu.model);
    node.gres = text_copy(arena, node.gres);
    node.first_of_host = name_map_get_or_set(server->node_by_host, node.host, index);
    name_map_set(server->node_by_name, node.name, (int64_t)index);
    FOR_EACH (trait, traits)
        add_trait(server, scratch, *trait, index);
    LIST_ADD(arena, server->nodes, node);
}

/* Sites tie a queue to nodes with "default_chunk.Qlist = gpu", or on TORQUE with "neednodes". */
static struct texts queue_wants(struct arena *arena, const struct stanza *queue)
{
    struct texts lines = text_words(arena, queue->body, "\n"), parts = { 0 };

    LIST_ADD(arena, parts, stanza_text(arena, queue, "resources_default.neednodes"));
    FOR_EACH (line, lines) {
        const char *setting = text_after(*line, "default_chunk.");

        if (setting)
            LIST_ADD(arena, parts, texts_join(arena, text_words(arena, setting, " "), ""));
    }
    return pbs_wants(arena, texts_join(arena, parts, ":"));
}

void pbs_add_queue(void *context, struct arena *scratch, const struct stanza *stanza)
{
    struct pbs_server *server = context;
    struct arena *arena = server->arena;

    LIST_ADD(arena, server->queues,
             { stanza_copy(arena, stanza), queue_wants(arena, stanza),
               text_words(arena, stanza_text(scratch, stanza, "route_destinations"), ", ") });
}

const struct pbs_queue *pbs_find_queue(struct arena *arena, const struct pbs_server *server,
                                       const char *name)
{
    if (!*name)
        name = stanza_text(arena, &server->stanza, "default_queue");
    FOR_EACH (queue, server->queues)
        if (text_equal(queue->stanza.name, name))
            return queue;
    return NULL;
}

const char *pbs_queue_of(struct arena *arena, const struct offer *offer)
{
    return text_until(arena, text_or(offer->partition, ""), "@");
}

const char *pbs_address_of(const struct offer *offer)
{
    return pbs_past(text_or(offer->partition, ""), "@");
}
