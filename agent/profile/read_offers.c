#include "profile/read_offers.h"

#include <strings.h>

#include "berth/model/environment.h"
#include "berth/model/gpu.h"
#include "profile/read_values.h"

/* OUT is the whole offer, since a model such as "v100-32g" gives the GPU's memory too. */
static int parse_model(struct arena *arena, const char *text, void *out, struct error *err)
{
    struct offer *offer = out;

    offer->gpu = gpu_model_name(arena, text);
    if (!offer->gpu_mem_gb && !text_equal(offer->gpu, text_lower(arena, text)))
        offer->gpu_mem_gb = gpu_identify(arena, text).memory_gb;
    return 0;
}

static int parse_prepares(struct arena *arena, const char *text, void *out, struct error *err)
{
    return enum_from_name(prepares_names, text_lower(arena, text), out, err);
}

static int parse_cuda(struct arena *arena, const char *text, void *out, struct error *err)
{
    if (!is_cuda_version(text))
        return fail(err, ERROR_INVALID,
                    "'%.80s' is not a version such as 12.4, as nvidia-smi prints it", text);
    return parse_text(arena, text, out, err);
}

static int read_qos(struct reader *reader, const yaml_node_t *node, void *out, struct error *err)
{
    struct setting_list limits = { 0 };

    if (read_settings(reader, node, &limits, err) < 0)
        return -1;
    FOR_EACH (limit, limits) {
        struct qos *qos =
            list_append(reader->arena, out, &(struct qos){ limit->name }, sizeof *qos);

        if (parse_span(reader->arena, limit->value, &qos->max_time_s, err) < 0)
            return at_line(node, err);
    }
    return 0;
}

static const struct key offer_keys[] = {
    { "partition", parse_text, offsetof(struct offer, partition) },
    { "gpu", parse_model },
    { "gres", parse_text, offsetof(struct offer, gres) },
    { "gpu_mem", parse_gb, offsetof(struct offer, gpu_mem_gb) },
    { "cuda", parse_cuda, offsetof(struct offer, cuda) },
    { "cpus_per_gpu", parse_positive, offsetof(struct offer, cpus_per_gpu) },
    { "min_cpus_per_gpu", parse_positive, offsetof(struct offer, min_cpus_per_gpu) },
    { "max_cpus_per_gpu", parse_positive, offsetof(struct offer, max_cpus_per_gpu) },
    { "mem_per_cpu", parse_mib, offsetof(struct offer, mem_per_cpu_mib) },
    { "qos", .offset = offsetof(struct offer, qos), .read = read_qos },
    { "max_time", parse_span, offsetof(struct offer, max_time_s) },
    { "default_time", parse_time_limit, offsetof(struct offer, default_time_s) },
    { "max_gpus", parse_positive, offsetof(struct offer, max_gpus) },
    { "account", parse_text, offsetof(struct offer, account) },
    { "default_account", parse_text, offsetof(struct offer, default_account) },
    { "accounts", parse_names, offsetof(struct offer, accounts), true },
    { "prepare", parse_prepares, offsetof(struct offer, prepare) },
    { "preemptible", parse_yes_or_no, offsetof(struct offer, preemptible) },
    { "gpus_per_node", parse_positive, offsetof(struct offer, gpus_per_node) },
    { "options", parse_texts, offsetof(struct offer, options), true },
    { 0 },
};

static int read_offer(struct reader *reader, const struct pair *pair, struct offer *offer,
                      struct error *err)
{
    if (read_mapping(reader, offer_keys, pair->value, offer, err) < 0)
        return -1;
    if (offer_check(offer, err) < 0)
        return at_line(pair->key, err);
    if (!offer->gpu_mem_gb)
        offer->gpu_mem_gb = gpu_least_memory_gb(offer->gpu);
    return 0;
}

int read_offers(struct reader *reader, const yaml_node_t *node, void *out, struct error *err)
{
    struct profile *profile = out;
    struct pairs pairs;

    profile->lists_offers = true;
    if (read_pairs(reader, node, &pairs, err) < 0)
        return -1;
    FOR_EACH (pair, pairs) {
        LIST_ADD(reader->arena, profile->offers, { .name = pair->name });
        if (read_offer(reader, pair, LIST_LAST(profile->offers), err) < 0)
            return -1;
    }
    return 0;
}

/* Whether NAME, a key under `adjust`, means this offer. A partition's name means all of its offers,
 * since their own names change when the partition gets another kind of node. */
static bool is_named_by(const struct offer *offer, const char *name)
{
    return strcasecmp(offer->name, name) == 0
           || (offer->partition && strcasecmp(offer->partition, name) == 0);
}

/* Applies one entry of `adjust` to OFFER. GIVEN is that entry read into an empty offer, which shows
 * the keys that it has. `options` adds to the offer's; any other key replaces the discovered
 * value. */
static int adjust_offer(struct reader *reader, const struct pair *pair, const struct offer *given,
                        struct offer *offer, struct error *err)
{
    if (given->qos.count > 0)
        offer->qos = (struct qos_list){ 0 };
    if (given->accounts.count > 0)
        offer->accounts = (struct texts){ 0 };
    if (given->gpu
        && (!text_equal(given->gpu, offer->gpu)
            || given->gpu_mem_gb != gpu_least_memory_gb(given->gpu)))
        offer->gpu_mem_gb = 0;
    bool was_preemptible = offer->preemptible;

    if (read_offer(reader, pair, offer, err) < 0)
        return -1;
    FOR_EACH (qos, offer->qos)
        qos->preemptible &= offer->preemptible || !was_preemptible;
    return 0;
}

static int read_adjustment(struct reader *reader, const struct pair *pair, struct profile *profile,
                           struct error *err)
{
    const char *word = text_lower(reader->arena, text_or(read_scalar(reader, pair->value), ""));
    bool removes = texts_have(TEXTS("off", "no", "false"), word), is_matched = false;
    struct offer given = { .name = pair->name };
    struct offers kept = { 0 };

    if (!removes && read_offer(reader, pair, &given, err) < 0)
        return -1;
    FOR_EACH (offer, profile->offers) {
        bool matches = is_named_by(offer, pair->name);

        is_matched |= matches;
        if (matches && !removes && adjust_offer(reader, pair, &given, offer, err) < 0)
            return -1;
        if (!matches || !removes)
            LIST_ADD(reader->arena, kept, *offer);
    }
    if (!is_matched && (given.partition || given.prepare == PREPARES_ON_LOGIN))
        LIST_ADD(reader->arena, kept, given);
    else if (!is_matched)
        LIST_ADD(reader->arena, profile->unmatched, pair->name);
    profile->offers = kept;
    return 0;
}

int read_adjustments(struct reader *reader, const yaml_node_t *node, void *out, struct error *err)
{
    struct profile *profile = out;
    struct pairs pairs;

    profile->adjusts_offers = true;
    if (read_pairs(reader, node, &pairs, err) < 0)
        return -1;
    FOR_EACH (pair, pairs)
        if (read_adjustment(reader, pair, profile, err) < 0)
            return -1;
    return 0;
}
