#include "core/placement.h"

#include <inttypes.h>

#include "berth/clock.h"
#include "berth/gpu.h"
#include "core/fit.h"
#include "core/terms.h"

#define FIRST_RETRY_MS (2 * SECOND_MS)
#define MOST_DOUBLINGS 8 /* between tries of one offer: about 8 minutes */
#define MOST_RETURNS 180 /* by one offer, which is a day of tries; then it counts as declined */

struct question {
    struct arena *arena;
    const struct lab *lab;
    const struct job *job;
};

/* Records the answer. Returns true, so that a step can end the chain with it. */
PRINTF_LIKE(4)
static bool answer(const struct question *q, struct choice *choice, enum standing standing,
                   const char *format, ...)
{
    struct buf reason = { .arena = q->arena };
    va_list args;

    va_start(args, format);
    buf_vprintf(&reason, format, args);
    va_end(args);
    choice->view.standing = standing;
    choice->view.reason = buf_text(&reason);
    return true;
}

/* The job's last attempt on this offer that ended so, and how many did. */
static const struct attempt *earlier(const struct job *job, const struct choice *choice,
                                     enum outcome outcome, int *count)
{
    const struct attempt *last = NULL;

    *count = 0;
    FOR_EACH (attempt, job->attempts) {
        if (attempt->agent_id == choice->site->agent_id && attempt->outcome == outcome
            && text_equal(attempt->offer.name, choice->view.offer.name)) {
            last = attempt;
            ++*count;
        }
    }
    return last;
}

/* Step 1: can it run there? */

static bool does_not_fit(const struct question *q, struct choice *choice)
{
    const struct survey *survey = &choice->site->survey;
    const struct offer *offer = &choice->view.offer;
    const char *problem = terms_why_not(q->arena, survey, offer, &q->job->needs);

    if (!problem)
        problem =
            fit_shape(q->arena, survey->nodes, offer, &q->job->resources, &choice->view.shape);
    if (!problem)
        problem = terms_choose(q->arena, survey, offer, &q->job->needs, &choice->view.shape);
    return problem && answer(q, choice, STANDING_NEVER, "%s", problem);
}

static bool has_declined(const struct question *q, struct choice *choice)
{
    int count;
    const struct attempt *returned = earlier(q->job, choice, OUTCOME_RETURNED, &count);
    const struct attempt *declined =
        count >= MOST_RETURNS ? returned : earlier(q->job, choice, OUTCOME_DECLINED, &count);

    return declined
           && answer(q, choice, STANDING_NEVER, "declined it: %s", text_or(declined->reason, "?"));
}

static bool lacks_credit(const struct question *q, struct choice *choice)
{
    struct choice_view *view = &choice->view;
    const char *account = view->shape.terms.account;
    struct allocation *payer = allocation_for(q->lab->allocations, view->cluster, account);

    if (!payer)
        return cluster_is_metered(q->lab->allocations, view->cluster)
               && answer(q, choice, STANDING_NEVER, "no allocation there covers %s%s",
                         account ? "the account " : "an offer that names no account",
                         text_or(account, ""));
    choice->allocation = payer;
    choice->hourly_price =
        price_per_hour(q->lab->rates, view->cluster, view->offer.gpu, &view->shape);
    view->price = price_of_time(choice->hourly_price, view->shape.time_s * SECOND_MS);
    view->price_unit = payer->unit;

    const char *price = format_rounded(q->arena, view->price);
    int64_t left = payer->granted - payer->spent;

    if (payer->expires && payer->expires <= q->lab->now)
        return answer(q, choice, STANDING_NEVER, "its allocation expired on %.10s",
                      clock_format(q->arena, payer->expires));
    if (view->price > 0 && view->price > left)
        return answer(q, choice, STANDING_NEVER,
                      "not enough credit: %s can cost %s %s, and %s are left; ask for less --time",
                      format_duration(q->arena, view->shape.time_s), price, payer->unit,
                      format_rounded(q->arena, left));
    return view->price > 0 && view->price > left - payer->held
           && answer(q, choice, STANDING_WAIT, "needs %s %s of credit, which other jobs hold",
                     price, payer->unit);
}

static bool must_wait(const struct question *q, struct choice *choice)
{
    const struct site *site = choice->site;
    int count;
    const struct attempt *returned = earlier(q->job, choice, OUTCOME_RETURNED, &count);

    if (!site->online)
        return answer(q, choice, STANDING_WAIT, "its agent is offline");
    if (returned
        && q->lab->now < returned->ended_at + (FIRST_RETRY_MS << MIN(count - 1, MOST_DOUBLINGS)))
        return answer(q, choice, STANDING_WAIT, "will be tried again: %s",
                      text_or(returned->reason, "?"));
    return site->pending >= site->survey.max_queued
           && answer(q, choice, STANDING_WAIT, "its agent already has %s queued (max_queued)",
                     text_counted(q->arena, site->survey.max_queued, "job"));
}

/* Step 2: can it start now? */

static bool must_queue(const struct question *q, struct choice *choice, const char *free)
{
    const struct offer *offer = &choice->view.offer;
    const struct shape *shape = &choice->view.shape;

    if (!site_is_fresh(choice->site, q->lab->now))
        return answer(q, choice, STANDING_QUEUE, "its scheduler has not answered lately");
    if (offer->max_gpus && offer->gpus_used + shape->gpus > offer->max_gpus)
        return answer(q, choice, STANDING_QUEUE,
                      "%" PRId64 " of the %s allowed per user are in use", offer->gpus_used,
                      text_counted(q->arena, offer->max_gpus, "GPU"));
    if (offer->queued > 0)
        return answer(q, choice, STANDING_QUEUE, "%s, %s queued", free,
                      text_counted(q->arena, offer->queued, "job"));
    return !fit_now(choice->site->survey.nodes, offer, shape)
           && answer(q, choice, STANDING_QUEUE, "%s, no room for it now", free);
}

/* Step 3: which is best? */

static void set_keys(const struct question *q, struct choice *choice, int64_t size)
{
    const struct choice_view *view = &choice->view;
    bool wastes_gpus = view->offer.gpu && view->shape.gpus == 0;
    bool is_stale = !site_is_fresh(choice->site, q->lab->now);
    double *key = choice->keys;

    /* A job without GPUs would rather queue for CPUs than keep others from their GPUs. */
    *key++ = view->standing <= STANDING_QUEUE ? wastes_gpus : view->standing;
    *key++ = view->standing + is_stale;
    *key++ = view->standing == STANDING_QUEUE
                 ? (double)(view->offer.queued + 1) / (double)MAX(1, size)
                 : 0;
    *key++ = view->shape.gpus ? -gpu_speed(view->offer.gpu) : 0;
    *key++ = choice->allocation ? -allocation_lag(choice->allocation, q->lab->now) : 0;
    *key = (double)view->offer.gpu_mem_gb; /* leaves the larger cards to those who need them */
}

static struct choice consider(const struct question *q, const struct site *site,
                              const struct offer *offer)
{
    struct choice choice = {
        .view = { site->cluster, site->survey.scheduler, site->survey.work_dir, *offer,
                  .price = NONE, .poll_s = site->survey.poll_s },
        .site = site,
    };
    struct nodes totals = fit_totals(site->survey.nodes, offer);
    bool gpus = q->job->resources.gpus > 0;
    int64_t size = gpus ? totals.gpus : totals.cpus;
    const char *free =
        text_format(q->arena, "%" PRId64 " of %s free", gpus ? totals.gpus_free : totals.cpus_free,
                    text_counted(q->arena, size, gpus ? "GPU" : "CPU"));

    if (!does_not_fit(q, &choice) && !has_declined(q, &choice) && !lacks_credit(q, &choice)
        && !must_wait(q, &choice) && !must_queue(q, &choice, free))
        answer(q, &choice, STANDING_NOW, "%s", free);
    set_keys(q, &choice, size);
    return choice;
}

/* If the script names a queue here that can take it, it gets no other here. */
static void consider_site(const struct question *q, const struct site *site,
                          struct choices *choices)
{
    const struct site_lines *lines = &q->job->needs.site;
    struct choices own = { 0 };
    bool has_named = false;

    FOR_EACH (offer, site->survey.offers) {
        LIST_ADD(q->arena, own, consider(q, site, offer));
        has_named |= LIST_LAST(own)->view.standing != STANDING_NEVER
                     && terms_name_queue(q->arena, offer, lines);
    }
    FOR_EACH (choice, own) {
        if (has_named && choice->view.standing != STANDING_NEVER
            && !terms_name_queue(q->arena, &choice->view.offer, lines)) {
            answer(q, choice, STANDING_NEVER, "the script asks for %s there", lines->queue);
            set_keys(q, choice, 0);
        }
        LIST_ADD(q->arena, *choices, *choice);
    }
}

static void consider_cluster(const struct question *q, const char *cluster, struct choices *choices)
{
    struct choice none = { .view = { cluster, .price = NONE }, .keys = { STANDING_NEVER } };
    size_t before = choices->count;
    bool has_agent = false, serves = false;

    FOR_EACH (site, q->lab->sites) {
        if (!text_equal(site->cluster, cluster))
            continue;
        has_agent = true;
        if (!site_serves(site, q->job->user))
            continue;
        serves = true;
        consider_site(q, site, choices);
    }
    if (choices->count > before)
        return;
    if (!texts_have(q->lab->clusters, cluster))
        answer(q, &none, STANDING_NEVER, "the lab has no such cluster; see `berth clusters`");
    else if (!has_agent)
        answer(q, &none, STANDING_NEVER, "no agent has joined from there yet");
    else if (!serves)
        answer(q, &none, STANDING_NEVER,
               "no agent there serves %s; add one with `berth agent add %s`", q->job->user,
               cluster);
    else
        answer(q, &none, STANDING_NEVER, "the profile of its agent has no offers");
    LIST_ADD(q->arena, *choices, none);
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

struct choices placement_rank(struct arena *arena, const struct lab *lab, const struct job *job)
{
    struct question question = { arena, lab, job };
    struct texts clusters = job->clusters.count > 0 ? job->clusters : lab->clusters;
    struct choices choices = { 0 };

    FOR_EACH (cluster, clusters)
        consider_cluster(&question, *cluster, &choices);
    sort(choices);
    return choices;
}

/* The reasons of the choices that stand as well as the best, grouped by cluster. */
static struct texts best_reasons(struct arena *arena, struct choices choices)
{
    struct texts reasons = { 0 };

    FOR_EACH (choice, choices) {
        const struct choice_view *view = &choice->view;
        bool for_cluster = true; /* if all its offers agree, they need not be named */

        FOR_EACH (other, choices)
            if (text_equal(other->view.cluster, view->cluster)
                && other->view.standing == view->standing)
                for_cluster &= text_equal(other->view.reason, view->reason);
        if (view->standing == choices.items[0].view.standing)
            texts_add_once(arena, &reasons,
                           text_format(arena, "%s%s%s: %s", view->cluster, for_cluster ? "" : "/",
                                       for_cluster ? "" : view->offer.name, view->reason));
    }
    texts_sort(&reasons);
    return reasons;
}

int placement_check(struct arena *arena, struct choices choices, struct error *err)
{
    if (choices.count == 0)
        return fail(err, ERROR_REFUSED,
                    "the lab has no cluster yet; add one with `berth agent add CLUSTER`");
    if (choices.items[0].view.standing == STANDING_NEVER)
        return fail(err, ERROR_REFUSED, "no cluster can run this job:\n  %s",
                    texts_join(arena, best_reasons(arena, choices), "\n  "));
    return 0;
}

static void take(struct arena *arena, struct lab *lab, const struct choice *choice,
                 const char *token, struct event *event)
{
    const struct choice_view *view = &choice->view;
    struct attempt attempt = {
        .token = token,
        .agent_id = choice->site->agent_id,
        .cluster = view->cluster,
        .offer = view->offer,
        .shape = view->shape,
        .allocation_id = choice->allocation ? choice->allocation->id : 0,
        .hourly_price = choice->hourly_price,
    };

    event->kind = EVENT_PLACE;
    event->attempt = arena_copy(arena, &attempt, sizeof attempt);
    if (choice->allocation)
        choice->allocation->held += view->price;
    lab_deduct(
        arena, lab,
        &(struct sent){ attempt.agent_id, view->cluster, view->offer.name, view->shape, 0, false });
}

static void decide_unplaced(struct arena *arena, struct lab *lab, const struct job *job,
                            const char *token, struct event *event)
{
    struct choices choices = placement_rank(arena, lab, job);
    enum standing best = choices.count > 0 ? choices.items[0].view.standing : STANDING_NEVER;
    bool was_declined = job->attempts.count >= MOST_RETURNS;

    if (best <= STANDING_QUEUE) {
        take(arena, lab, &choices.items[0], token, event);
        return;
    }
    /* With no refusal yet, a grant or a new agent may still come. */
    FOR_EACH (attempt, job->attempts)
        was_declined |= attempt->outcome == OUTCOME_DECLINED;
    event->kind = best == STANDING_NEVER && was_declined ? EVENT_GIVE_UP : EVENT_HOLD_BACK;
    event->reason = texts_join(arena, best_reasons(arena, choices), "; ");
}

/* A survey can be a poll old, so a job may find a queue where GPUs looked free. It then moves to
 * an offer that could start it now, but never back, which bounds its moves. */
static bool decide_move(struct arena *arena, struct lab *lab, const struct job *job,
                        const struct attempt *holder, struct event *event)
{
    const struct site *site = lab_site(lab, holder->agent_id);

    event->kind = EVENT_WITHDRAW;
    event->reason = "its agent went offline before it got the job";
    if (!site || !site->online)
        return !holder->handed_over;
    if (!holder->reason || holder->want != WANT_RUN || holder->runs.count > 0)
        return false;

    struct choices choices = placement_rank(arena, lab, job);
    const struct choice *best = choices.items;
    int visits;

    if (choices.count == 0 || best->view.standing != STANDING_NOW
        || earlier(job, best, OUTCOME_WITHDRAWN, &visits)
        || (best->site == site && text_equal(best->view.offer.name, holder->offer.name)))
        return false;
    event->reason = text_format(arena, "moved, since %s had room", best->view.cluster);
    lab_deduct(arena, lab,
               &(struct sent){ best->site->agent_id, best->view.cluster, best->view.offer.name,
                               best->view.shape, 0, false });
    return true;
}

bool placement_decide(struct arena *arena, struct lab *lab, const struct job *job,
                      const char *token, struct event *event)
{
    const struct attempt *holder = job_attempt(job, job->permit);

    *event = (struct event){ .now = lab->now };
    if (holder)
        return decide_move(arena, lab, job, holder, event);
    decide_unplaced(arena, lab, job, token, event);
    return true;
}
