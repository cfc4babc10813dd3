#include "scheduler/pbs/server.h"

#include <stdlib.h>
#include <string.h>

#include "scheduler/pbs/flavour.h"

#define MOST_HOPS 3 /* routing queues can form a circle */

struct texts pbs_wants(struct arena *arena, const char *request)
{
    struct texts modes = TEXTS("shared", "exclusive", "exclusive_process", "exclusive_thread",
                               "default", "reseterr"); /* of a GPU, on TORQUE */
    struct texts words = text_words(arena, text_lower(arena, request), ":,+ \"'"), wants = { 0 };

    FOR_EACH (word, words) {
        const char *want = text_or(text_after(*word, "feature="), *word);

        if (!text_made_of(want, DIGITS) && !texts_have(modes, want))
            texts_add_once(arena, &wants, want);
    }
    return wants;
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

static int compare_jobs(const void *a, const void *b)
{
    return strcmp(((const struct pbs_job *)a)->number, ((const struct pbs_job *)b)->number);
}

struct pbs_job *pbs_find_job(struct arena *arena, const struct pbs_server *server, const char *id)
{
    struct pbs_job key = { .number = text_until(arena, id, ".") };

    if (server->jobs.count == 0)
        return NULL;
    return bsearch(&key, server->jobs.items, server->jobs.count, sizeof key, compare_jobs);
}

static void read_jobs(struct arena *arena, const struct flavour *flavour, const char *output,
                      struct pbs_server *server)
{
    struct stanzas stanzas = stanzas_read(arena, output, "Job Id: ");

    FOR_EACH (stanza, stanzas) {
        const char *state = stanza_text(arena, stanza, "job_state");
        const char *comment = stanza_text(arena, stanza, "comment");
        struct pbs_job job = {
            .number = text_until(arena, stanza->name, "."),
            .owner = text_until(arena, stanza_text(arena, stanza, "Job_Owner"), "@"),
            .queue = stanza_text(arena, stanza, "queue"),
            .running = texts_have(TEXTS("R", "E"), state),
            .contends = text_equal(state, "Q") && !strstr(comment, "Can Never Run")
                        && !strstr(comment, "limit"),
            .stanza = *stanza,
        };

        if (texts_have(TEXTS("C", "F"), state))
            continue;
        flavour->read_request(arena, stanza, &job);
        LIST_ADD(arena, server->jobs, job);
    }
    if (server->jobs.count > 1)
        qsort(server->jobs.items, server->jobs.count, sizeof *server->jobs.items, compare_jobs);
}

static void read_nodes(struct arena *arena, const struct flavour *flavour, const char *output,
                       struct pbs_server *server)
{
    struct stanzas stanzas = stanzas_read(arena, output, "");

    FOR_EACH (stanza, stanzas) {
        struct pbs_node node = { 0 };

        flavour->read_node(arena, stanza, server, &node);
        if (node.size.cpus == 0) /* such as the parent of a host's vnodes */
            continue;
        FOR_EACH (trait, node.traits)
            if (strchr(*trait, '='))
                texts_add_once(arena, &server->resources, text_until(arena, *trait, "="));
        LIST_ADD(arena, server->nodes, node);
    }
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

static void read_queues(struct arena *arena, const char *output, struct pbs_server *server)
{
    struct stanzas stanzas = stanzas_read(arena, output, "Queue: ");

    FOR_EACH (stanza, stanzas) {
        struct pbs_queue queue = { .stanza = *stanza, .wants = queue_wants(arena, stanza) };

        FOR_EACH (node, server->nodes)
            queue.has_own_nodes |= text_equal(node->queue, stanza->name);
        LIST_ADD(arena, server->queues, queue);
    }
}

void pbs_read_server(struct arena *arena, const struct flavour *flavour,
                     const struct pbs_answers *answers, struct pbs_server *server)
{
    read_jobs(arena, flavour, answers->jobs, server);
    read_nodes(arena, flavour, answers->nodes, server);
    read_queues(arena, answers->queues, server);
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

/* Understands Moab's "a|b" and "!a". A resource that no node has as a trait, such as "ncpus=4" or
 * "place=scatter", chooses no nodes. */
static bool satisfies(struct arena *arena, const struct pbs_server *server,
                      const struct pbs_node *node, struct texts wants)
{
    FOR_EACH (want, wants) {
        if (strchr(*want, '=') && !texts_have(server->resources, text_until(arena, *want, "=")))
            continue;
        struct texts choices = text_words(arena, *want, "|");
        bool met = false;

        FOR_EACH (choice, choices)
            met |= **choice == '!' ? !texts_have(node->traits, *choice + 1)
                                   : texts_have(node->traits, *choice);
        if (!met)
            return false;
    }
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool leads_to(struct arena *arena, const struct pbs_server *server,
                     const struct pbs_queue *queue, const struct pbs_node *node, int hops)
{
    if (!queue || hops > MOST_HOPS)
        return false;
    struct texts routes =
        text_words(arena, stanza_text(arena, &queue->stanza, "route_destinations"), ", ");

    FOR_EACH (route, routes)
        if (leads_to(arena, server, pbs_find_queue(arena, server, *route), node, hops + 1))
            return true;
    return routes.count == 0
           && text_equal(node->queue, queue->has_own_nodes ? queue->stanza.name : NULL)
           && satisfies(arena, server, node, queue->wants);
}

bool pbs_reaches(const struct pbs_server *server, const struct pbs_queue *queue, struct texts wants,
                 const struct pbs_node *node)
{
    struct arena scratch = { 0 }; /* this is asked of every job and node, for every offer */
    bool reaches =
        leads_to(&scratch, server, queue, node, 0) && satisfies(&scratch, server, node, wants);

    arena_free(&scratch);
    return reaches;
}
