#include "scheduler/torque/nodes.h"

#include <string.h>

#include "berth/base/limits.h"
#include "scheduler/numbers.h"
#include "scheduler/pbs/jobs.h"

#define MOST_GPUS 64 /* of one node, since a set of its GPUs is a uint64_t */

void torque_read_request(struct arena *arena, const struct stanza *job, struct pbs_request *request)
{
    const char *nodes = stanza_text(arena, job, "Resource_List.nodes");
    const char *feature = stanza_text(arena, job, "Resource_List.feature");
    struct texts chunks = text_words(arena, nodes, "+");

    request->wants =
        pbs_wants(arena, text_format(arena, "%s:%s", text_until(arena, nodes, "+"), feature));
    FOR_EACH (chunk, chunks) {
        /* A chunk starts with a count of nodes, or with the name of one node. */
        int64_t count = MAX(1, leading_count(*chunk));
        int64_t cpus = MAX(1, leading_count(pbs_past(*chunk, "ppn=")));

        request->gpus =
            MIN(request->gpus + count * leading_count(pbs_past(*chunk, "gpus=")), LIMIT_COUNT);
        request->cpus = MIN(request->cpus + count * cpus, LIMIT_COUNT);
    }
    request->cpus = MAX(request->cpus, stanza_count(arena, job, "Resource_List.procs"));
}

/* Cores and GPUs are numbered one by one, or since TORQUE 5 as "0-3". */
struct range {
    int64_t first, last;
};

static struct range range_at(struct arena *arena, const char *text)
{
    int64_t first = leading_count(text),
            last = leading_count(pbs_past(text_until(arena, text, "/"), "-"));

    return (struct range){ first, MAX(first, last) };
}

/* How many cores or GPUs there are in "wn59/0+wn59/1" or "wn59-gpu/0-1,3". */
static int64_t count_slots(struct arena *arena, const char *slots)
{
    struct texts parts = text_words(arena, slots, "+");
    int64_t count = 0;

    FOR_EACH (part, parts) {
        struct texts ranges = text_words(arena, pbs_past(*part, "/"), ",");

        FOR_EACH (text, ranges) {
            struct range range = range_at(arena, *text);

            count = MIN(count + range.last - range.first + 1, LIMIT_COUNT);
        }
    }
    return count;
}

/* `qsub -n` asks for whole nodes, and so does Moab's naccesspolicy. */
struct pbs_grant torque_read_grant(struct arena *arena, const struct stanza *job)
{
    const char *policy = text_lower(arena, stanza_text(arena, job, "Resource_List.naccesspolicy"));
    bool is_exclusive =
        stanza_flag(arena, job, "node_exclusive") || text_equal(policy, "singlejob");

    return (struct pbs_grant){
        pbs_hosts_of(arena, job),
        { .gpus = count_slots(arena, stanza_text(arena, job, "exec_gpus")),
          .cpus = count_slots(arena, stanza_text(arena, job, "exec_host")) },
        is_exclusive ? GRANT_WHOLE_NODES : GRANT_SHARED,
    };
}

/* The set of GPUs that a job uses on NODE, from "wn59-gpu/1+wn60-gpu/0". It is a set because jobs
 * in `shared` mode name the same GPUs. */
static uint64_t gpus_in_use(struct arena *arena, const struct pbs_use *use, const char *node)
{
    struct texts grants = text_words(arena, use->gpus, "+");
    const char *prefix = text_format(arena, "%s-gpu/", node);
    uint64_t in_use = 0;

    FOR_EACH (grant, grants) {
        struct texts ranges = text_words(arena, text_or(text_after(*grant, prefix), ""), ",");

        FOR_EACH (text, ranges)
            for (struct range at = range_at(arena, *text); at.first <= MIN(at.last, MOST_GPUS - 1);
                 at.first++)
                in_use |= UINT64_C(1) << at.first;
    }
    return in_use;
}

/* Only a node whose daemon was built with NVIDIA's library describes its cards. */
static struct texts cards_of(struct arena *arena, const struct stanza *stanza)
{
    struct texts items = text_words(arena, stanza_text(arena, stanza, "gpu_status"), ",");
    struct texts cards = { 0 };

    FOR_EACH (item, items)
        if (text_after(*item, "gpu["))
            LIST_ADD(arena, cards, *item);
    return cards;
}

static uint64_t gpus_allocated(struct texts cards)
{
    uint64_t allocated = 0;

    FOR_EACH (card, cards) {
        int64_t index = leading_count(pbs_past(*card, "gpu["));

        if (index < MOST_GPUS && !strstr(*card, "gpu_state=Unallocated"))
            allocated |= UINT64_C(1) << index;
    }
    return allocated;
}

/* A node lists its jobs by core, as "0-1,4/7.rudens,2/8.rudens". Where the site hides other users'
 * jobs and the node does not describe its cards, each hidden job is assumed to use one GPU. */
static void count_free(struct arena *arena, const struct stanza *stanza,
                       const struct pbs_load *load, struct texts cards, struct nodes *size)
{
    struct texts slots = text_words(arena, stanza_text(arena, stanza, "jobs"), ", "), ids = { 0 };
    uint64_t gpus = gpus_allocated(cards);
    int64_t cpus = 0, mem_mib = 0, guessed = 0;

    FOR_EACH (slot, slots) {
        struct range cores = range_at(arena, *slot);

        cpus += cores.last - cores.first + 1;
        if (strchr(*slot, '/'))
            texts_add_once(arena, &ids, pbs_past(*slot, "/"));
    }
    FOR_EACH (id, ids) {
        const struct pbs_use *use = pbs_find_use(arena, load, *id);

        gpus |= use ? gpus_in_use(arena, use, stanza->name) : 0;
        mem_mib += use ? use->mem_mib : 0;
        guessed += !use && cards.count == 0;
    }
    pbs_leave_free(size, __builtin_popcountll(gpus) + guessed, cpus, mem_mib);
}

static void identify_gpus(struct arena *arena, struct texts properties, struct texts cards,
                          struct pbs_node *node)
{
    FOR_EACH (property, properties)
        if (pbs_learn_gpu(arena, node, *property) && text_made_of(*property, LETTERS DIGITS "._-"))
            node->gres = *property;
    if (cards.count > 0)
        pbs_learn_gpu(arena, node,
                      text_until(arena, pbs_past(cards.items[0], "gpu_product_name="), ";"));
}

struct texts torque_read_node(struct arena *arena, const struct stanza *stanza,
                              const struct pbs_load *load, struct pbs_node *node)
{
    struct texts properties = text_words(arena, stanza_text(arena, stanza, "properties"), ",");
    struct texts cards = cards_of(arena, stanza), traits = { 0 };

    LIST_ADD(arena, traits, text_lower(arena, stanza->name));
    FOR_EACH (property, properties)
        LIST_ADD(arena, traits, text_lower(arena, *property));
    node->size.gpus = stanza_count(arena, stanza, "gpus");
    node->size.cpus = stanza_count(arena, stanza, "np");
    node->size.mem_mib = pbs_mib(pbs_past(stanza_text(arena, stanza, "status"), "physmem="));
    if (node->size.gpus > 0)
        identify_gpus(arena, properties, cards, node);
    if (text_equal(stanza_text(arena, stanza, "state"), "free"))
        count_free(arena, stanza, load, cards, &node->size);
    return traits;
}
