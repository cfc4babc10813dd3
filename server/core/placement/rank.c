/* Ranking judges each offer whose agent serves the set's owner, and sorts the resulting choices.
 * availability.c judges each offer by itself. This file compares them: set_keys() turns a choice
 * into a row of numbers, the most important first, and the sort goes by the first that differs.
 * Offers that are ruled out stay in the list, last, so that their reasons can be shown. */
#include "core/placement/rank.h"

#include "berth/model/gpu.h"
#include "core/placement/availability.h"
#include "core/placement/inputs.h"
#include "core/placement/site_options.h"

/* The job's price, as a multiple of the plain price of its request. Whole nodes that the job did
 * not ask for, and a QoS's usage factor, raise it. */
static double markup_of(const struct shape *shape)
{
    struct allotment gets = shape_allotment(shape);
    double size = !gets.whole_nodes || shape->whole_nodes ? 1
                  : shape->gpus                           ? (double)gets.gpus / (double)shape->gpus
                                : (double)gets.cpus / (double)MAX(1, shape_cpus(shape));

    return size * (1 + (double)MAX(0, gets.surcharge) / MILLION);
}

/* The keys, the most important first: availability, failed nodes, the expected wait, extra cost,
 * then GPU speed and the allocation's need to be spent (in the order of --prefer), and GPU memory.
 * The time until the cluster is ready counts as waiting, in whole minutes; a shorter transfer only
 * breaks a tie, by the last key. */
static void set_keys(const struct rank_context *context, struct choice *choice)
{
    int64_t unready_minutes = readiness_seconds(choice->readiness) / 60;
    const struct choice_view *view = &choice->view;
    bool wastes_gpus = view->offer.gpu && view->shape.gpus == 0;
    bool queues = view->availability == AVAILABILITY_QUEUE,
         is_stale = !lab_agent_is_fresh(choice->agent, context->lab->now);
    bool by_credits = text_equal(context->set->policy.prefer, "credits");
    double speed = view->shape.gpus ? -gpu_speed(view->offer.gpu) : 0;
    double credits =
        choice->allocation ? -allocation_lag(choice->allocation, context->lab->now) : 0;
    double *key = choice->keys;

    /* A job without GPUs would rather queue for CPUs than keep others from their GPUs. */
    *key++ = view->availability <= AVAILABILITY_QUEUE ? wastes_gpus : view->availability;
    *key++ = view->availability + is_stale
             + (queues && (choice_is_at_gpu_limit(view) || view->offer.is_stopped));
    *key++ = (double)nodes_that_failed(context, view->cluster).count;
    *key++ = choice->wait_s + 60 * (double)unready_minutes;
    *key++ = MAX(markup_of(&view->shape), choice->price_ratio);
    *key++ = by_credits ? credits : speed;
    *key++ = by_credits && view->price != NONE ? (double)view->price : 0;
    *key++ = by_credits ? speed : credits;
    *key++ = (double)view->offer.gpu_mem_gb; /* leaves the larger cards to those who need them */
    *key = (double)choice->readiness.bytes;
}

static double billing_of(const struct choice *choice)
{
    const struct allotment *gets = &choice->view.shape.expected;

    return (double)gets->billing * (double)(MILLION + gets->surcharge) / MILLION;
}

/* The choice's price, as a multiple of the lowest price for the same GPU model in OWN, which has
 * the choices of the same agent. Two prices are compared only if one allocation pays for both.
 * Otherwise Slurm's billing values are compared. A price of 0 counts as 0.01. */
static double price_ratio_of(const struct choice *choice, struct choices own)
{
    double most = 1;

    FOR_EACH (other, own) {
        if (other->view.availability > AVAILABILITY_QUEUE
            || !text_equal(other->view.offer.gpu, choice->view.offer.gpu))
            continue;
        if (choice->allocation && choice->allocation == other->allocation)
            most = MAX(most, (double)choice->hourly_price
                                 / (double)MAX(other->hourly_price, MILLION / 100));
        else if (other->view.shape.expected.has_billing)
            most = MAX(most, billing_of(choice) / MAX(billing_of(other), 0.01));
    }
    return most;
}

/* Adds a choice for each of the agent's offers. If the script names a queue that this agent has,
 * and that can take the job, the agent's other queues are ruled out. */
static void consider_agent(const struct rank_context *context, const struct lab_agent *agent,
                           struct choices *choices)
{
    const struct site_lines *lines = &context->set->needs.site;
    struct choices own = { 0 };
    bool has_named = false;

    FOR_EACH (offer, agent->survey.offers) {
        if (offer->prepare == PREPARES_ON_LOGIN && !context->set->needs.prepare)
            continue;
        LIST_ADD(context->arena, own, choice_evaluate(context, agent, offer));
        has_named |= LIST_LAST(own)->view.availability != AVAILABILITY_NEVER
                     && site_options_name_queue(context->arena, offer, lines);
    }
    FOR_EACH (choice, own) {
        if (has_named && choice->view.availability != AVAILABILITY_NEVER
            && !site_options_name_queue(context->arena, &choice->view.offer, lines)) {
            choice_conclude(context, choice, AVAILABILITY_NEVER, "the script asks for %s there",
                            lines->queue);
            choice->has_room = false;
        }
        choice->price_ratio = price_ratio_of(choice, own);
        set_keys(context, choice);
        LIST_ADD(context->arena, *choices, *choice);
    }
}

static void consider_cluster(const struct rank_context *context, const char *cluster,
                             struct choices *choices)
{
    struct choice none = { .view = { cluster, .price = NONE }, .keys = { AVAILABILITY_NEVER } };
    size_t before = choices->count;
    bool serves = false;

    FOR_EACH (agent, context->lab->agents) {
        if (!text_equal(agent->cluster, cluster) || !lab_agent_serves(agent, context->set->user))
            continue;
        serves = true;
        consider_agent(context, agent, choices);
    }
    if (choices->count > before)
        return;
    if (!texts_have(context->lab->clusters, cluster))
        choice_conclude(context, &none, AVAILABILITY_NEVER,
                        "the lab has no such cluster; see `berth clusters`");
    else if (texts_have(context->lab->unjoined, cluster))
        choice_conclude(context, &none, AVAILABILITY_NEVER, "no agent has joined from there yet");
    else if (!serves)
        choice_conclude(context, &none, AVAILABILITY_NEVER,
                        "no agent there serves %s; add one with `berth agent add %s`",
                        context->set->user, cluster);
    else
        choice_conclude(context, &none, AVAILABILITY_NEVER,
                        "its agent knows of no partition; see `offers` in the agent's profile");
    LIST_ADD(context->arena, *choices, none);
}

static bool is_better(const struct choice *a, const struct choice *b)
{
    for (size_t i = 0; i < COUNT(a->keys); i++)
        if (a->keys[i] != b->keys[i])
            return a->keys[i] < b->keys[i];
    return false;
}

/* Stable, so that ties go to the offer that a profile lists first. */
static void sort(struct choices choices)
{
    for (size_t i = 1; i < choices.count; i++) {
        struct choice moved = choices.items[i];
        size_t to = i;

        for (; to > 0 && is_better(&moved, &choices.items[to - 1]); to--)
            choices.items[to] = choices.items[to - 1];
        choices.items[to] = moved;
    }
}

/* An offer with room counts as a queue if the job would start sooner on a cluster that has a queue,
 * but less to copy or to build. A transfer that is small enough for a race is not weighed here. */
static void weigh_readiness(const struct rank_context *context, struct choices choices)
{
    FOR_EACH (unready, choices) {
        if (unready->readiness.bytes <= RACING_BYTES && unready->readiness.build_s == 0)
            continue;
        FOR_EACH (queued, choices) {
            if (!unready->has_room || queued->has_room
                || queued->view.availability != AVAILABILITY_QUEUE
                || (double)(readiness_seconds(unready->readiness)
                            - readiness_seconds(queued->readiness))
                       <= queued->wait_s)
                continue;
            choice_conclude(context, unready, AVAILABILITY_QUEUE,
                            "%s, which would take longer than the wait on %s", unready->view.reason,
                            queued->view.cluster);
            unready->has_room = false;
            set_keys(context, unready);
        }
    }
}

static struct choices rank(const struct rank_context *context)
{
    struct texts clusters =
        context->set->clusters.count > 0 ? context->set->clusters : context->lab->clusters;
    struct choices choices = { 0 };

    FOR_EACH (cluster, clusters)
        consider_cluster(context, *cluster, &choices);
    weigh_readiness(context, choices);
    sort(choices);
    return choices;
}

static bool all_are_ruled_out(struct choices choices)
{
    return choices.count > 0 && choices.items[0].view.availability == AVAILABILITY_NEVER;
}

static bool can_reach_an_agent(struct choices choices)
{
    FOR_EACH (choice, choices)
        if (choice->view.availability != AVAILABILITY_NEVER && choice->agent->online)
            return true;
    return false;
}

static bool was_declined_as_lacking(const struct job_set *set)
{
    FOR_EACH (attempt, set->attempts)
        if (text_equal(attempt->cause, DECLINED_AS_LACKING))
            return true;
    return false;
}

/* Three preferences rule offers out. A job with large inputs runs where they are; a job that ran
 * out of GPU memory gets a larger GPU; and a job avoids a cluster that lacks one of its modules.
 * Each preference is dropped if the job could not run at all with it. */
struct choices placement_rank(struct arena *arena, const struct lab *lab, const struct job_set *set)
{
    struct rank_context context = { arena, lab, set, set->outgrown_gb,
                                    set->inputs.bytes > STAYING_BYTES && !set->policy.move };
    struct choices choices = rank(&context);

    if (context.stays_with_inputs && all_are_ruled_out(choices)) {
        context.stays_with_inputs = false;
        choices = rank(&context);
    }
    if (context.outgrown_gb && all_are_ruled_out(choices)) {
        context.outgrown_gb = 0;
        choices = rank(&context);
    }
    if (was_declined_as_lacking(set) && !can_reach_an_agent(choices)) {
        context.runs_anyway = true;
        choices = rank(&context);
    }
    return choices;
}
