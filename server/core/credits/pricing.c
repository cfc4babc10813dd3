/* A price takes three steps. tariff_for() chooses the rates for an offer. share_of() says what a
 * rate bills the job for, which may be whole nodes. price_at() then combines the prices of those
 * GPUs, CPUs and memory. Products are computed in 128 bits, and capped. */
#include "core/credits/pricing.h"

#include "berth/base/clock.h"
#include "berth/base/limits.h"
#include "berth/model/gpu.h"

__extension__ typedef __int128 wide;

static const struct rate default_rate = { .gpu_hour = MILLION };

#define RECORD struct tariff
const struct schema tariff_schema =
    SCHEMA(LIST_FIELD(rates, rate_schema), FIELD(by_billing),
           RECORD_FIELD(smallest_node, allotment_schema),
           RECORD_FIELD(largest_node, allotment_schema), FIELD(mem_per_cpu_mib));
#undef RECORD

/* Caps a price at just above the most that an allocation can have. The capped price is still too
 * high to pay, and fits in 64 bits. */
static int64_t capped(wide amount)
{
    return (int64_t)MIN(amount, (wide)LIMIT_AMOUNT * MILLION + 1);
}

static void measure_nodes(struct tariff *tariff, struct node_list nodes, const struct offer *offer)
{
    struct allotment *least = &tariff->smallest_node, *most = &tariff->largest_node;
    int64_t threads = offer_sells_cores(offer) ? MAX(1, offer->rules.threads) : 1;
    bool is_first = true;

    FOR_EACH (group, nodes) {
        if (!offer_reaches(offer, group))
            continue;
        int64_t cpus = group->cpus / threads;

        least->gpus = is_first ? group->gpus : MIN(least->gpus, group->gpus);
        least->cpus = is_first ? cpus : MIN(least->cpus, cpus);
        most->gpus = MAX(most->gpus, group->gpus);
        most->cpus = MAX(most->cpus, cpus);
        most->mem_mib = MAX(most->mem_mib, group->mem_mib);
        is_first = false;
    }
}

static bool fills_its_nodes(const struct tariff *tariff, const struct shape *shape,
                            struct allotment got)
{
    const struct allotment *node = &tariff->smallest_node;

    return node->cpus > 0 && got.cpus >= shape->nodes * node->cpus
           && got.gpus >= shape->nodes * node->gpus;
}

/* Whether the job gets whole nodes: by its own request, or by its partition's rule. */
static bool is_exclusive(const struct shape *shape)
{
    return shape->whole_nodes || shape->expected.whole_nodes;
}

static bool bills_whole_nodes(const struct rate *rate, const struct shape *shape)
{
    enum whole_nodes rule = rate_whole_nodes(rate);

    return rule == WHOLE_ALWAYS || (rule != WHOLE_NEVER && is_exclusive(shape))
           || (rule == WHOLE_IF_SEVERAL && shape->nodes > 1);
}

/* What a rate bills a job for. */
static struct allotment share_of(const struct tariff *tariff, const struct rate *rate,
                                 const struct shape *shape, struct allotment got)
{
    bool is_full = fills_its_nodes(tariff, shape, got);
    bool bills_request = (is_exclusive(shape) || is_full) && rate_whole_nodes(rate) == WHOLE_NEVER;
    struct allotment share = bills_request ? shape_request(shape) : got,
                     node = tariff->largest_node;

    if (!share.mem_mib)
        share.mem_mib = capped((wide)share.cpus * tariff->mem_per_cpu_mib);
    if (!bills_whole_nodes(rate, shape))
        return share;

    /* The allotment of an exclusive job shows how large its nodes are. Any other job that is billed
     * for whole nodes pays for the offer's largest. */
    if (!is_exclusive(shape) || !is_full) {
        share.gpus = MAX(share.gpus, shape->nodes * node.gpus);
        share.cpus = MAX(share.cpus, shape->nodes * node.cpus);
    }
    if (rate->node_cpus)
        share.cpus = shape->nodes * rate->node_cpus;
    /* Slurm gives an exclusive job no more memory than it asked for. */
    if (!shape->mem_per_node_mib && !(is_exclusive(shape) && is_full && got.mem_mib))
        share.mem_mib = MAX(share.mem_mib, shape->nodes * node.mem_mib);
    return share;
}

static int64_t price_at(const struct rate *rate, struct allotment share)
{
    wide gpus = (wide)MAX(0, rate->gpu_hour) * share.gpus;
    wide cpus = (wide)MAX(0, rate->cpu_hour) * share.cpus / MAX(1, rate->cpu_divisor);
    wide memory = (wide)MAX(0, rate->gb_hour) * share.mem_mib / KIB;
    wide rest = rate_combine(rate) == COMBINE_SUM ? cpus + memory : MAX(cpus, memory);
    wide price = rate_combine(rate) == COMBINE_MAX ? MAX(gpus, rest) : gpus + rest;

    if (rate_rounding(rate) == ROUND_UP)
        price += MILLION - 1;
    return capped(rate_rounding(rate) == ROUND_NONE ? price : price / MILLION * MILLION);
}

/* Copies into RATE the fields that an admin has set for that GPU model, or for the whole cluster if
 * GPU is NULL. Returns whether an admin has set such a rate. */
static bool overlay(struct rate *rate, struct rates rates, const char *cluster, const char *gpu)
{
    FOR_EACH (stored, rates) {
        if (stored->stated_by || !text_equal(stored->cluster, cluster)
            || !text_equal(stored->gpu, gpu))
            continue;
        rate->gpu_hour = stored->gpu_hour == NONE ? rate->gpu_hour : stored->gpu_hour;
        rate->cpu_hour = stored->cpu_hour == NONE ? rate->cpu_hour : stored->cpu_hour;
        rate->cpu_divisor = stored->cpu_hour == NONE ? rate->cpu_divisor : stored->cpu_divisor;
        rate->gb_hour = stored->gb_hour == NONE ? rate->gb_hour : stored->gb_hour;
        rate->node_cpus = stored->node_cpus ? stored->node_cpus : rate->node_cpus;
        rate->combine = text_or(stored->combine, rate->combine);
        rate->whole_nodes = text_or(stored->whole_nodes, rate->whole_nodes);
        rate->rounding = text_or(stored->rounding, rate->rounding);
        return true;
    }
    return false;
}

static bool find_admin_rate(struct rates rates, const char *cluster, const char *gpu,
                            struct rate *rate)
{
    *rate = default_rate;
    bool for_cluster = overlay(rate, rates, cluster, NULL);

    return overlay(rate, rates, cluster, gpu) || for_cluster;
}

/* How specific a profile's rate is for the offer: a partition counts for more than a GPU model. 0
 * if the rate is not for this offer. */
static int specificity(const struct rate *rate, const struct allocation *payer,
                       const struct offer *offer)
{
    if (!rate->stated_by || !text_equal(rate->cluster, payer->cluster)
        || !units_agree(rate->unit, payer->unit)
        || (rate->gpu && !text_equal(rate->gpu, offer->gpu))
        || (rate->partition && !text_equal(rate->partition, offer->partition)))
        return 0;
    return 1 + (rate->gpu != NULL) + 2 * (rate->partition != NULL);
}

/* Whether the rate is for the offer, and its own profile has no more specific rate. */
static bool applies(const struct rate *rate, struct rates rates, const struct allocation *payer,
                    const struct offer *offer)
{
    int own = specificity(rate, payer, offer);

    FOR_EACH (other, rates)
        if (!own
            || (text_equal(other->stated_by, rate->stated_by) && other->kept == rate->kept
                && specificity(other, payer, offer) > own))
            return false;
    return true;
}

/* Returns a copy of the offer whose `gpu` is the name to look up in the rates. An offer's GPU model
 * is first guessed from the site's gres name, and changes once jobs have shown the real model. A
 * rate that was set for the guessed model still applies then, unless the real model has a rate
 * too. */
static struct offer as_rated(struct arena *arena, struct rates rates, const char *cluster,
                             const struct offer *offer)
{
    const char *gres_model = offer->gres ? gpu_model_name(arena, offer->gres) : NULL;
    struct offer rated = *offer;

    FOR_EACH (rate, rates) {
        if (!rate->gpu || !text_equal(rate->cluster, cluster))
            continue;
        if (text_equal(rate->gpu, offer->gpu))
            return *offer;
        rated.gpu = text_equal(rate->gpu, gres_model) ? gres_model : rated.gpu;
    }
    return rated;
}

struct tariff tariff_for(struct arena *arena, struct rates rates, const struct allocation *payer,
                         const struct offer *offer, struct node_list nodes)
{
    struct tariff tariff = { .mem_per_cpu_mib = offer->mem_per_cpu_mib };
    struct offer rated = as_rated(arena, rates, payer->cluster, offer);
    struct rate admin_rate;

    measure_nodes(&tariff, nodes, offer);
    if (find_admin_rate(rates, payer->cluster, rated.gpu, &admin_rate)) {
        LIST_ADD(arena, tariff.rates, admin_rate);
        return tariff;
    }
    FOR_EACH (rate, rates)
        if (applies(rate, rates, payer, &rated))
            LIST_ADD(arena, tariff.rates, *rate);
    tariff.by_billing = tariff.rates.count == 0 && unit_is_billing(payer->unit);

    /* In GPU-hours, only an admin can make a GPU-hour cost less than 1. */
    if (tariff.rates.count == 0 || unit_is_gpu_time(payer->unit))
        LIST_ADD(arena, tariff.rates, default_rate);
    return tariff;
}

int64_t price_of_hour(const struct tariff *tariff, const struct shape *shape, struct allotment got)
{
    int64_t price = 0;

    if (tariff->by_billing && got.has_billing)
        price = capped((wide)got.billing * MILLION);
    else
        FOR_EACH (rate, tariff->rates)
            price = MAX(price, price_at(rate, share_of(tariff, rate, shape, got)));
    return capped(((wide)price * (MILLION + got.surcharge) + MILLION / 2) / MILLION);
}

int64_t price_of_time(int64_t per_hour, int64_t milliseconds)
{
    return capped(((wide)per_hour * milliseconds + HOUR_MS / 2) / HOUR_MS);
}

int64_t amount_share(int64_t whole, int64_t part, int64_t parts)
{
    return (int64_t)((wide)whole * part / MAX(1, parts));
}

const char *price_unit(struct rates rates, const char *cluster, const struct offer *offer)
{
    struct rate admin_rate;

    if (find_admin_rate(rates, cluster, offer->gpu, &admin_rate))
        return NULL;
    FOR_EACH (rate, rates)
        if (applies(rate, rates, &(struct allocation){ .cluster = cluster }, offer))
            return rate->unit;
    return NULL;
}

const char *price_foreign_unit(struct rates rates, const struct allocation *payer)
{
    const char *unit = NULL;

    if (unit_is_billing(payer->unit)) /* such an allocation needs no rates */
        return NULL;
    FOR_EACH (rate, rates) {
        if (!text_equal(rate->cluster, payer->cluster))
            continue;
        if (!rate->stated_by || units_agree(rate->unit, payer->unit))
            return NULL;
        unit = text_or(unit, rate->unit);
    }
    return unit;
}
