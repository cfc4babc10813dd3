#include "core/credits/pricing.h"

#include "berth/base/clock.h"
#include "berth/base/limits.h"

__extension__ typedef __int128 wide;

static const struct rate default_rate = { .gpu_hour = MILLION };

/* No allocation can pay more than this, so it stands for every greater price. */
static int64_t capped(wide amount)
{
    return (int64_t)MIN(amount, (wide)LIMIT_AMOUNT * MILLION + 1);
}

/* What a job is billed for. */
struct portion {
    int64_t gpus, cpus, mem_mib;
};

static struct portion largest_node(struct node_list nodes, const struct offer *offer)
{
    struct portion largest = { 0 };

    FOR_EACH (group, nodes)
        if (offer_reaches(offer, group))
            largest =
                (struct portion){ MAX(largest.gpus, group->gpus), MAX(largest.cpus, group->cpus),
                                  MAX(largest.mem_mib, group->mem_mib) };
    return largest;
}

static bool bills_whole_nodes(const struct rate *rate, const struct shape *shape)
{
    enum whole_nodes rule = rate_whole_nodes(rate);

    return rule == WHOLE_ALWAYS || (rule != WHOLE_NEVER && shape->whole_nodes)
           || (rule == WHOLE_IF_SEVERAL && shape->nodes > 1);
}

static struct portion share_of(const struct rate *rate, const struct offer *offer,
                               const struct shape *shape, struct node_list nodes)
{
    struct portion share = { shape->gpus, shape_cpus(shape),
                             shape->nodes * shape->mem_per_node_mib };
    struct portion node = largest_node(nodes, offer);

    if (!share.mem_mib)
        share.mem_mib = capped((wide)share.cpus * offer->mem_per_cpu_mib);
    if (bills_whole_nodes(rate, shape)) {
        share.gpus = MAX(share.gpus, shape->nodes * node.gpus);
        share.cpus = rate->node_cpus ? shape->nodes * rate->node_cpus
                                     : MAX(share.cpus, shape->nodes * node.cpus);
        if (!shape->mem_per_node_mib) /* else Slurm gives it no more than it asked for */
            share.mem_mib = MAX(share.mem_mib, shape->nodes * node.mem_mib);
    }
    return share;
}

static int64_t price_at(const struct rate *rate, const struct offer *offer,
                        const struct shape *shape, struct node_list nodes)
{
    struct portion share = share_of(rate, offer, shape, nodes);
    wide gpus = (wide)MAX(0, rate->gpu_hour) * share.gpus;
    wide cpus = (wide)MAX(0, rate->cpu_hour) * share.cpus / MAX(1, rate->cpu_divisor);
    wide memory = (wide)MAX(0, rate->gb_hour) * share.mem_mib / KIB;
    wide rest = rate_combine(rate) == COMBINE_SUM ? cpus + memory : MAX(cpus, memory);
    wide price = rate_combine(rate) == COMBINE_MAX ? MAX(gpus, rest) : gpus + rest;

    if (rate_rounding(rate) == ROUND_UP)
        price += MILLION - 1;
    return capped(rate_rounding(rate) == ROUND_NONE ? price : price / MILLION * MILLION);
}

/* Lays an admin's rate for GPU over RATE. Returns whether there is one. */
static bool overlay(struct rate *rate, struct rates rates, const char *cluster, const char *gpu)
{
    FOR_EACH (set, rates) {
        if (set->stated_by || !text_equal(set->cluster, cluster) || !text_equal(set->gpu, gpu))
            continue;
        rate->gpu_hour = set->gpu_hour == NONE ? rate->gpu_hour : set->gpu_hour;
        rate->cpu_hour = set->cpu_hour == NONE ? rate->cpu_hour : set->cpu_hour;
        rate->cpu_divisor = set->cpu_hour == NONE ? rate->cpu_divisor : set->cpu_divisor;
        rate->gb_hour = set->gb_hour == NONE ? rate->gb_hour : set->gb_hour;
        rate->node_cpus = set->node_cpus ? set->node_cpus : rate->node_cpus;
        rate->combine = text_or(set->combine, rate->combine);
        rate->whole_nodes = text_or(set->whole_nodes, rate->whole_nodes);
        rate->rounding = text_or(set->rounding, rate->rounding);
        return true;
    }
    return false;
}

static bool find_admins(struct rates rates, const char *cluster, const char *gpu, struct rate *rate)
{
    *rate = default_rate;
    bool for_cluster = overlay(rate, rates, cluster, NULL);

    return overlay(rate, rates, cluster, gpu) || for_cluster;
}

/* How closely a profile's rate names an offer; 0 if it is not for it. */
static int closeness(const struct rate *rate, const struct allocation *payer,
                     const struct offer *offer)
{
    if (!rate->stated_by || !text_equal(rate->cluster, payer->cluster)
        || !units_agree(rate->unit, payer->unit)
        || (rate->gpu && !text_equal(rate->gpu, offer->gpu))
        || (rate->partition && !text_equal(rate->partition, offer->partition)))
        return 0;
    return 1 + (rate->gpu != NULL) + 2 * (rate->partition != NULL);
}

/* Whether it is for the offer, and its own profile has none that is closer. */
static bool applies(const struct rate *rate, struct rates rates, const struct allocation *payer,
                    const struct offer *offer)
{
    int own = closeness(rate, payer, offer);

    FOR_EACH (other, rates)
        if (!own
            || (text_equal(other->stated_by, rate->stated_by) && other->kept == rate->kept
                && closeness(other, payer, offer) > own))
            return false;
    return true;
}

int64_t price_of_hour(struct rates rates, const struct allocation *payer, const struct offer *offer,
                      const struct shape *shape, struct node_list nodes)
{
    struct rate labs;
    int64_t dearest = NONE;

    if (find_admins(rates, payer->cluster, offer->gpu, &labs))
        return price_at(&labs, offer, shape, nodes);
    FOR_EACH (rate, rates)
        if (applies(rate, rates, payer, offer))
            dearest = MAX(dearest, price_at(rate, offer, shape, nodes));

    /* In GPU-hours, only an admin can make a GPU-hour cost less than 1. */
    if (dearest == NONE || unit_is_gpu_time(payer->unit))
        dearest = MAX(dearest, price_at(&labs, offer, shape, nodes));
    return dearest;
}

int64_t price_of_time(int64_t per_hour, int64_t milliseconds)
{
    return capped(((wide)per_hour * milliseconds + HOUR_MS / 2) / HOUR_MS);
}

const char *price_unit(struct rates rates, const char *cluster, const struct offer *offer)
{
    struct rate labs;

    if (find_admins(rates, cluster, offer->gpu, &labs))
        return NULL;
    FOR_EACH (rate, rates)
        if (applies(rate, rates, &(struct allocation){ .cluster = cluster }, offer))
            return rate->unit;
    return NULL;
}

const char *price_foreign_unit(struct rates rates, const struct allocation *payer)
{
    const char *unit = NULL;

    FOR_EACH (rate, rates) {
        if (!text_equal(rate->cluster, payer->cluster))
            continue;
        if (!rate->stated_by || units_agree(rate->unit, payer->unit))
            return NULL;
        unit = text_or(unit, rate->unit);
    }
    return unit;
}
