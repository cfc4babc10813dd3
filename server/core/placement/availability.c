/* choice_evaluate() runs a chain of checks, from "never" down to "would queue". The first check
 * that finds an obstacle sets the availability and the reason, which users read. If none finds one,
 * the job can start now. */
#include "core/placement/availability.h"

#include <inttypes.h>

#include "berth/base/clock.h"
#include "berth/batch/render.h"
#include "core/placement/budget.h"
#include "core/placement/data_sets.h"
#include "core/placement/fit.h"
#include "core/placement/inputs.h"
#include "core/placement/shape.h"
#include "core/placement/site_options.h"

#define FIRST_RETRY_MS (2 * SECOND_MS)

/* The pause before an offer is tried again doubles this often, up to about 8 minutes. */
#define MOST_DOUBLINGS 8

/* A group gives up an offer once this many of its attempts were declined after they had queued
 * there. */
#define GROUP_DECLINES 3

static bool does_not_fit(const struct rank_context *context, struct choice *choice)
{
    const struct survey *survey = &choice->agent->survey;
    const struct offer *offer = &choice->view.offer;
    const char *problem = site_options_why_not(context->arena, survey, offer, &context->set->needs);

    if (survey->signers.count > 0 && !texts_have(survey->signers, context->set->signer))
        problem = context->set->signer
                      ? "its agent runs only signed jobs, and this key is not among its `signers`; "
                        "add the one that `berth key` prints"
                      : "its agent runs only signed jobs; use `berth submit` or `berth rerun`, on "
                        "a machine that has your key";
    if (context->set->policy.interactive && !batch_opens_shells(survey->scheduler))
        problem = "has no scheduler to open a shell; use ssh itself";
    if (context->set->pinned_cluster
        && !text_equal(context->set->pinned_cluster, choice->view.cluster))
        problem = text_format(context->arena, "its folder is on %s", context->set->pinned_cluster);

    if (!problem)
        problem = data_why_not(context->arena, context->set, choice->agent);
    if (!problem)
        problem = inputs_why_not(context->arena, context->lab, context->set, choice->agent);
    if (!problem)
        problem = environment_why_not(context->set, choice->agent, offer);
    if (!problem && context->stays_with_inputs
        && inputs_missing(context->set, choice->agent) > inputs_least_missing(context->set))
        problem = text_format(
            context->arena, "it stays with its %s of inputs on %s, unless you give --move",
            format_bytes(context->arena, context->set->inputs.bytes), inputs_cluster(context->set));
    if (!problem && context->outgrown_gb && offer->gpu && offer->gpu_mem_gb <= context->outgrown_gb)
        problem = text_format(context->arena, "it ran out of memory on a GPU of %" PRId64 "G",
                              context->outgrown_gb);
    if (!problem)
        problem = shape_choose(context, choice);
    choice->fits = !problem;
    return problem && choice_conclude(context, choice, AVAILABILITY_NEVER, "%s", problem);
}

/* Excludes the nodes that failed under the job, but only if enough other nodes are left for it. */
static void avoid_failed_nodes(const struct rank_context *context, struct choice *choice)
{
    struct choice_view *view = &choice->view;
    struct texts nodes = nodes_that_failed(context, view->cluster);
    const char *names = texts_join(context->arena, nodes, ",");

    if (is_site_word(names)
        && fit_count(choice->agent->survey.nodes, &view->offer, &view->shape)
               >= view->shape.nodes + (int64_t)nodes.count)
        view->shape.site_options.avoid = names;
}

/* An environment that could not be built for one offer rules out all offers of that agent. So does
 * a module or file that the script needs, and that was missing. */
static bool is_lacking(const struct rank_context *context, struct choice *choice)
{
    FOR_EACH (attempt, context->set->attempts) {
        bool lacks = text_equal(attempt->cause, DECLINED_AS_LACKING);

        if (attempt->agent_id != choice->agent->agent_id)
            continue;
        if (lacks && context->runs_anyway)
            choice->view.shape.site_options.runs_anyway = true;
        else if (lacks || text_equal(attempt->cause, DECLINED_AS_UNBUILT))
            return choice_conclude(context, choice, AVAILABILITY_NEVER, "declined it: %s",
                                   text_or(attempt->reason, "?"));
    }
    return false;
}

static bool has_declined(const struct rank_context *context, struct choice *choice)
{
    int count;
    const struct attempt *returned =
        choice_last_ended(context->set, choice, OUTCOME_RETURNED, &count);

    /* A scheduler can stop taking jobs for any length of time. So an attempt that was returned for
     * that reason does not count towards MOST_RETURNS. */
    FOR_EACH (attempt, context->set->attempts)
        count -= choice_has(choice, attempt) && text_equal(attempt->cause, RETURNED_FOR_NOW);
    const struct attempt *declined =
        count >= MOST_RETURNS ? returned
                              : choice_last_ended(context->set, choice, OUTCOME_DECLINED, &count);

    /* One bad node, or one queue entry that someone cancelled, must not fail a whole group. */
    if (declined && declined->scheduler_id && context->set->group_id && count < GROUP_DECLINES)
        return false;
    /* A cheap QoS can have a rule that discovery does not know. If the job was declined with such a
     * QoS, the account's default QoS gets a try too. */
    if (declined && declined->outcome == OUTCOME_DECLINED && declined->shape.site_options.qos
        && text_equal(choice->view.shape.site_options.qos, choice->view.offer.rules.qos)
        && !text_equal(declined->shape.site_options.qos, choice->view.shape.site_options.qos))
        return false;
    return declined
           && (count >= MOST_RETURNS || shape_next_gpu_form(context, choice) == GPUS_AS_WRITTEN)
           && choice_conclude(context, choice, AVAILABILITY_NEVER, "declined it: %s",
                              text_or(declined->reason, "?"));
}

static bool cannot_pay(const struct rank_context *context, struct choice *choice)
{
    struct choice_view *view = &choice->view;
    const char *account = paying_account(&view->offer, &view->shape.site_options);
    struct allocation *payer = choice_payer(context, view);
    struct obstacle worst =
        budget_obstacle(context->arena, context->lab->budgets, context->set, &view->shape);

    if (view->offer.prepare == PREPARES_ON_LOGIN) /* no site bills its login nodes */
        return false;
    if (!payer && cluster_is_metered(context->lab->allocations, view->cluster))
        return choice_conclude(
            context, choice, AVAILABILITY_NEVER, "no allocation there covers %s%s",
            account ? "the account " : "jobs that name no account", text_or(account, ""));
    if (payer) {
        choice->allocation = payer;
        choice_set_price(context, choice);
        view->price = price_of_time(choice->hourly_price, view->shape.time_s * SECOND_MS);
        view->price_unit = payer->unit;
        struct obstacle credit = allocation_obstacle(context->arena, payer, view->price,
                                                     view->shape.time_s, context->lab->now);

        worst = credit.availability > worst.availability ? credit : worst;
    }
    return worst.reason && choice_conclude(context, choice, worst.availability, "%s", worst.reason);
}

/* How many pending attempts the agent may have before this set must wait. A group that already has
 * an attempt there leaves a fifth of max_queued to other jobs. */
static int64_t max_queued_for(const struct job_set *set, const struct lab_agent *agent)
{
    int64_t most = agent->survey.max_queued;

    FOR_EACH (attempt, set->attempts)
        if (set->group_id && attempt->agent_id == agent->agent_id && attempt_is_pending(attempt))
            return most - most / 5;
    return most;
}

static bool must_wait(const struct rank_context *context, struct choice *choice)
{
    const struct lab_agent *agent = choice->agent;
    int count;
    const struct attempt *returned =
        choice_last_ended(context->set, choice, OUTCOME_RETURNED, &count);

    if (!agent->online)
        return choice_conclude(context, choice, AVAILABILITY_WAIT, "its agent is offline");
    if (returned
        && context->lab->now
               < returned->ended_at + (FIRST_RETRY_MS << MIN(count - 1, MOST_DOUBLINGS)))
        return choice_conclude(context, choice, AVAILABILITY_WAIT, "will be tried again: %s",
                               text_or(returned->reason, "?"));
    return agent->pending >= max_queued_for(context->set, agent)
           && choice_conclude(context, choice, AVAILABILITY_WAIT,
                              "its agent already has %s queued (max_queued)",
                              text_counted(context->arena, agent->pending, "job"));
}

static bool must_queue(const struct rank_context *context, struct choice *choice, const char *free)
{
    const struct offer *offer = &choice->view.offer;
    const struct shape *shape = &choice->view.shape;

    if (!lab_agent_is_fresh(choice->agent, context->lab->now))
        return choice_conclude(context, choice, AVAILABILITY_QUEUE,
                               "its scheduler has not answered lately");
    if (offer->is_stopped)
        return choice_conclude(context, choice, AVAILABILITY_QUEUE,
                               "the site starts no jobs there now");
    if (choice_is_at_gpu_limit(&choice->view))
        return choice_conclude(context, choice, AVAILABILITY_QUEUE,
                               "%" PRId64 " of the %s allowed per user are in use",
                               offer->gpus_used,
                               text_counted(context->arena, offer->max_gpus, "GPU"));
    if (offer->queued > 0)
        return choice_conclude(context, choice, AVAILABILITY_QUEUE, "%s, %s%s queued", free,
                               offer->hides_queue ? "at least " : "",
                               text_counted(context->arena, offer->queued, "job"));
    struct shape brief = *shape;

    brief.time_s = 1;
    choice->has_room = fit_now(choice->agent->survey.nodes, offer, shape);
    if (!choice->has_room && fit_now(choice->agent->survey.nodes, offer, &brief))
        return choice_conclude(context, choice, AVAILABILITY_QUEUE,
                               "%s, but a reservation begins in less than %s", free,
                               format_duration(context->arena, shape->time_s));
    if (!choice->has_room)
        return choice_conclude(context, choice, AVAILABILITY_QUEUE, "%s, no room for it now", free);
    return offer->hides_queue
           && choice_conclude(context, choice, AVAILABILITY_QUEUE,
                              "%s, but the site does not show its queue", free);
}

/* A guess at the wait. SIZE is how many GPUs the offer has, or CPUs if the job needs no GPU. Each
 * job ahead is taken to use one of those for an hour. A hidden queue counts as SIZE more jobs. */
static double guess_wait_s(const struct choice *choice, int64_t size)
{
    const struct offer *offer = &choice->view.offer;
    int64_t ahead = offer->queued + (offer->hides_queue ? size : 0);

    return choice->has_room ? 0 : 3600 * (double)(ahead + 1) / (double)MAX(1, size);
}

struct choice choice_evaluate(const struct rank_context *context, const struct lab_agent *agent,
                              const struct offer *offer)
{
    struct choice choice = {
        .view = { agent->cluster, agent->survey.scheduler, agent->survey.work_dir, *offer,
                  .price = NONE, .poll_s = agent->survey.poll_s, .login = agent->survey.login },
        .agent = agent,
        .readiness = readiness_of(context->lab, context->set, agent, offer),
    };
    bool is_ruled_out = does_not_fit(context, &choice);
    struct nodes totals = fit_totals(agent->survey.nodes, &choice.view.offer);
    bool gpus = context->set->resources.gpus > 0;
    int64_t size = gpus ? totals.gpus : totals.cpus;
    const char *free = text_format(context->arena, "%" PRId64 " of %s free",
                                   gpus ? totals.gpus_free : totals.cpus_free,
                                   text_counted(context->arena, size, gpus ? "GPU" : "CPU"));

    if (!is_ruled_out && !is_lacking(context, &choice) && !has_declined(context, &choice)
        && !cannot_pay(context, &choice) && !must_wait(context, &choice)
        && !must_queue(context, &choice, free))
        choice_conclude(context, &choice, AVAILABILITY_NOW, "%s", free);
    if (choice.view.availability != AVAILABILITY_NEVER)
        avoid_failed_nodes(context, &choice);
    if (choice.view.availability == AVAILABILITY_QUEUE)
        choice.wait_s = guess_wait_s(&choice, size);
    const char *first = readiness_describe(context->arena, choice.readiness);

    if (first && choice.view.availability <= AVAILABILITY_QUEUE)
        choice.view.reason = text_format(context->arena, "%s; %s", choice.view.reason, first);
    return choice;
}
