#include "scheduler/slurm/discover.h"

#include <stdlib.h>
#include <string.h>

#include "berth/model/gpu.h"
#include "scheduler/name_map.h"
#include "scheduler/naming.h"
#include "scheduler/slurm/settings.h"

static void fill_gpu(struct offer *offer, struct gpu gpu)
{
    offer->gpu = text_or(offer->gpu, gpu.model);
    offer->gpu_mem_gb = offer->gpu_mem_gb ? offer->gpu_mem_gb : gpu.memory_gb;
}

/* Sets the offer's GPU model and memory from the node's gres type, or else its features, or else
 * its partition's name. Features that tell GPUs apart become the offer's constraint. */
static void describe_gpus(struct arena *arena, const struct slurm_node *node, struct offer *offer)
{
    struct texts gpu_features = { 0 };

    offer->gres = node->gres;
    fill_gpu(offer, gpu_identify(arena, text_or(node->gres, "")));
    FOR_EACH (feature, node->features) {
        struct gpu gpu = gpu_of_feature(arena, *feature);

        if ((gpu.model && !offer->gpu) || (gpu.memory_gb && !offer->gpu_mem_gb)) {
            fill_gpu(offer, gpu);
            LIST_ADD(arena, gpu_features, *feature);
        }
    }
    struct gpu named = gpu_of_feature(arena, node->partition);

    if (!offer->gpu || !named.model || text_equal(named.model, offer->gpu))
        fill_gpu(offer, named);
    offer->gpu =
        text_or(offer->gpu, as_name(arena, text_lower(arena, text_or(node->gres, "unknown"))));
    if (gpu_features.count > 0)
        LIST_ADD(arena, offer->options,
                 text_format(arena, "--constraint=%s", texts_join(arena, gpu_features, "&")));
}

static bool same_kind(const struct offer *a, const struct offer *b)
{
    return text_equal(a->partition, b->partition) && text_equal(a->gpu, b->gpu)
           && text_equal(a->gres, b->gres) && texts_equal(a->options, b->options);
}

/* Some sites give out GPU nodes whole, and have no gres for GPUs. Those nodes are recognised by the
 * feature "gpu" or by the partition's name. A feature that merely looks like a GPU model is not
 * enough, since it may be a rack's name. */
static bool has_uncounted_gpus(struct arena *arena, struct slurm_nodes nodes,
                               const struct slurm_node *node)
{
    FOR_EACH (other, nodes)
        if (other->size.gpus > 0 && text_equal(other->partition, node->partition))
            return false;
    return texts_have(node->features, "gpu")
           || text_after(text_lower(arena, node->partition), "gpu")
           || gpu_of_feature(arena, node->partition).model;
}

static int64_t tier_of(struct arena *arena, const struct slurm_site *site, const char *partition)
{
    const char *line = slurm_partition(arena, site->partitions, partition);

    return strtol(slurm_field(arena, line, "PriorityTier"), NULL, 10);
}

/* For each class of rows that are alike, finds whether a partition with a higher PriorityTier
 * shares any of their nodes. Returns those flags, indexed by first_alike. Under
 * preempt/partition_prio only such a partition's jobs can pre-empt. */
static bool *find_outranked(struct arena *arena, struct slurm_nodes nodes,
                            const struct slurm_site *site)
{
    bool *outranked = arena_alloc(arena, (nodes.count + 1) * sizeof *outranked);
    int64_t *tiers = arena_alloc(arena, (nodes.count + 1) * sizeof *tiers);
    struct name_map highest = name_map_make(arena);

    if (!text_equal(slurm_config(arena, site->config, "PreemptType"), "preempt/partition_prio"))
        return outranked;
    FOR_EACH (node, nodes) {
        if (node == &nodes.items[node->first_alike])
            tiers[node->first_alike] = tier_of(arena, site, node->partition);
        name_map_set(highest, node->name,
                     MAX(name_map_get(highest, node->name), tiers[node->first_alike]));
    }
    FOR_EACH (node, nodes)
        outranked[node->first_alike] |=
            name_map_get(highest, node->name) > tiers[node->first_alike];
    return outranked;
}

static bool admits_user(struct arena *arena, const struct slurm_site *site, const char *partition,
                        struct offer *offer)
{
    offer->rules.is_root_only &= !site->is_root;
    return (site->is_root || slurm_partition_admits(arena, partition, "Groups", site->groups))
           && slurm_admit(arena, &site->accounts, site->config, partition, offer);
}

static void add_offer(struct arena *arena, struct slurm_nodes nodes, const struct slurm_node *node,
                      const struct slurm_site *site, bool is_outranked, struct offers *offers)
{
    struct arena scratch = { 0 };
    const char *partition = slurm_partition(&scratch, site->partitions, node->partition);
    struct offer offer = {
        .partition = node->partition,
        .max_time_s = node->max_time_s,
        .default_time_s = node->default_time_s,
        .preemptible =
            is_outranked
            && slurm_mode_ends_jobs(&scratch, slurm_field(&scratch, partition, "PreemptMode")),
        .gpus_per_node = node->size.gpus == 0 && has_uncounted_gpus(&scratch, nodes, node),
        .rules = slurm_rules(&scratch, site->config, partition, node),
        .hides_queue =
            !site->is_root && strstr(slurm_config(&scratch, site->config, "PrivateData"), "jobs"),
    };
    struct offer *known = NULL;

    if (node->size.gpus > 0 || offer.gpus_per_node)
        describe_gpus(&scratch, node, &offer);
    FOR_EACH (other, *offers)
        known = same_kind(other, &offer) ? other : known;
    if (known)
        known->preemptible |= offer.preemptible;
    else if (is_site_word(offer.partition) && admits_user(&scratch, site, partition, &offer))
        list_append(arena, offers, record_copy(arena, &offer_schema, &offer), sizeof offer);
    arena_free(&scratch);
}

struct offers slurm_discover_offers(struct arena *arena, struct slurm_nodes nodes,
                                    const struct slurm_site *site)
{
    const bool *outranked = find_outranked(arena, nodes, site);
    struct offers offers = { 0 };

    for (int of_default = 1; of_default >= 0; of_default--)
        for (size_t i = 0; i < nodes.count; i++)
            if (nodes.items[i].first_alike == i && nodes.items[i].is_default == of_default)
                add_offer(arena, nodes, &nodes.items[i], site, outranked[i], &offers);
    offers_finish(arena, offers);
    return offers;
}
