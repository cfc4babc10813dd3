/* Decides where a job set queues, one event at a time, from the offers as rank.c orders them.
 *
 * A set first takes the offers where it can start now. Failing that, it races: it gets attempts in
 * the shortest queues of several clusters, and whichever attempt starts first gets the next job
 * (see core/state/seating.c). A single job's first attempt is a holder. A group's attempts are
 * rivals, unless they can start now or may not race. If room appears where the set cannot add an
 * attempt, one of its attempts is withdrawn so that the job can move there. */
#include "core/placement/racing.h"

#include <inttypes.h>

#include "berth/base/clock.h"
#include "core/placement/budget.h"
#include "core/placement/inputs.h"
#include "core/placement/rank.h"
#include "core/placement/reasons.h"
#include "core/placement/unseen.h"

/* Without --race, a single job queues on at most this many clusters, and a group on all
 * clusters. */
#define USUAL_RACE 3
/* The most attempts of one group that wait in one cluster's queue. An attempt that starts is
 * replaced. */
#define MOST_QUEUED 32
/* For how long an attempt that was expected to start at once still counts as about to start. */
#define PROMPT_START_MS (15 * SECOND_MS)

struct decision {
    struct arena *arena;
    struct lab *lab;
    const struct job_set *set;
    const char *attempt_id;
    struct event *event;

    int64_t free;          /* jobs that could be seated */
    int64_t wanted;        /* attempts that the set could use, beyond those about to start */
    struct texts clusters; /* where the set has a pending attempt */
};

static bool is_unready(const struct attempt *attempt)
{
    return attempt->stage == STAGE_ASSIGNED && text_equal(attempt->cause, WAITS_AS_UNREADY);
}

static bool is_about_to_start(const struct decision *d, const struct attempt *attempt)
{
    bool overdue = attempt->stage == STAGE_QUEUED
                   && (attempt->reason || d->lab->now - attempt->created_at > PROMPT_START_MS);

    return attempt->arrived || (attempt->expected_now && !overdue && !is_unready(attempt));
}

static void count_needs(struct decision *d)
{
    d->free = job_set_seatable(d->set);
    d->wanted = job_set_demand(d->set);
    FOR_EACH (attempt, d->set->attempts) {
        if (!attempt_is_pending(attempt)) {
            /* The jobs of a holder that is being withdrawn need no new attempt yet. They go to a
             * rival that has arrived, or are placed again once they are free. */
            d->wanted -= attempt_can_lose_permits(attempt);
        } else if (attempt->online) {
            texts_add_once(d->arena, &d->clusters, attempt->cluster);
            d->wanted -= !attempt->exclusive && is_about_to_start(d, attempt);
        }
    }
}

static void deduct_choice(const struct decision *d, const struct choice *choice)
{
    const struct choice_view *view = &choice->view;

    lab_deduct(d->arena, d->lab,
               &(struct sent_attempt){ choice->agent->agent_id, view->cluster, view->offer.name,
                                       view->shape });
}

/* Whether the set may race on that choice's cluster. Each attempt is sent the job's files, although
 * the attempt may never run, so a set does not race where much would have to be sent. */
static bool may_race(const struct job_set *set, const struct choice *choice)
{
    return choice->agent->survey.races
           && readiness_bytes_to_send(set, choice->readiness) <= RACING_BYTES
           && !set->policy.interactive && (set->group_id || set->policy.race != 1);
}

static bool place(const struct decision *d, const struct choice *choice, bool expected_now,
                  bool rival)
{
    const struct choice_view *view = &choice->view;
    struct attempt attempt = {
        .attempt_id = d->attempt_id,
        .agent_id = choice->agent->agent_id,
        .cluster = view->cluster,
        .online = true,
        .offer = view->offer,
        .shape = view->shape,
        .rival = rival,
        .exclusive = !may_race(d->set, choice),
        .expected_now = expected_now,
        .allocation_id = choice->allocation ? choice->allocation->id : 0,
        .tariff = choice->tariff,
        .hourly_price = choice->hourly_price,
    };

    d->event->kind = EVENT_PLACE;
    d->event->attempt = arena_copy(d->arena, &attempt, sizeof attempt);
    if (choice->allocation)
        choice->allocation->held += view->price;
    budget_take(d->lab->budgets, d->set, &view->shape);
    deduct_choice(d, choice);
    return true;
}

static bool withdraw(const struct decision *d, const struct attempt *attempt, const char *reason)
{
    d->event->kind = EVENT_WITHDRAW;
    d->event->attempt_id = attempt->attempt_id;
    d->event->reason = reason;
    return true;
}

/* The set's present and past attempts on a choice's offer and cluster. */
struct attempts_there {
    int64_t waiting; /* how many wait in that cluster's queue */

    /* An attempt waits on this offer, so any room that the survey shows is of no use to the set. */
    bool is_queued_on_offer;

    bool was_withdrawn;  /* an attempt was withdrawn from this offer */
    bool arrived_unused; /* a rival started on this offer, and got no job */
};

static struct attempts_there attempts_on(const struct decision *d, const struct choice *choice)
{
    struct attempts_there there = { 0 };

    FOR_EACH (attempt, d->set->attempts) {
        bool waits = attempt_is_pending(attempt) && !is_about_to_start(d, attempt);

        there.waiting += waits && text_equal(attempt->cluster, choice->view.cluster);
        if (choice_has(choice, attempt)) {
            there.is_queued_on_offer |= waits;
            there.was_withdrawn |=
                attempt->outcome == OUTCOME_WITHDRAWN && (!d->set->group_id || attempt->exclusive);
            there.arrived_unused |= attempt->arrived && outcome_never_ran(attempt->outcome)
                                    && attempt->seats.count == 0;
        }
    }
    return there;
}

static bool may_use_cluster(const struct decision *d, const char *cluster)
{
    int64_t race = d->set->policy.race;
    int64_t most = race ? race : d->set->group_id ? INT64_MAX : USUAL_RACE;

    return texts_have(d->clusters, cluster) || (int64_t)d->clusters.count < most;
}

/* Withdraws an attempt that its scheduler keeps waiting, so that the job can move to CHOICE, which
 * has room now. That is a single job's newest attempt, or a group's newest exclusive attempt. The
 * caller never moves a job back to an offer that it has left, which bounds the number of moves. An
 * attempt that waits for a transfer or a build is given up only for a cluster that needs neither.
 */
static bool withdraw_to_move(const struct decision *d, const struct choice *choice)
{
    const struct attempt *last = NULL;

    FOR_EACH (attempt, d->set->attempts) {
        if (attempt->want == WANT_WITHDRAW && attempt->stage != STAGE_ENDED && attempt->online
            && attempt->seats.count > 0)
            return false; /* a move is already under way */
        if (attempt_is_pending(attempt) && attempt->online && attempt->reason && !attempt->arrived
            && (!d->set->group_id || attempt->exclusive)
            && (!is_unready(attempt) || is_ready(choice->readiness)))
            last = attempt;
    }
    if (!last || d->set->policy.interactive)
        return false;
    /* The job is free only once the holder's gate is closed. Keep younger jobs from taking the room
     * in this round. */
    if (last->exclusive)
        deduct_choice(d, choice);
    return withdraw(d, last,
                    text_format(d->arena, "moved, since %s had room", choice->view.cluster));
}

static bool has_exclusive(const struct job_set *set)
{
    FOR_EACH (attempt, set->attempts)
        if (attempt_is_pending(attempt) && attempt->exclusive)
            return true;
    return false;
}

/* A single job that has been given room, and waits only for a transfer or a build, starts no second
 * transfer or build at CHOICE. That holds until the job has waited longer than CHOICE would take to
 * get ready, since a build can be stuck in a queue. */
static bool is_too_early_for(const struct decision *d, const struct choice *choice)
{
    int64_t patience_ms = MAX(PROMPT_START_MS, readiness_seconds(choice->readiness) * SECOND_MS);

    FOR_EACH (attempt, d->set->attempts)
        if (!d->set->group_id && attempt_is_pending(attempt) && attempt->online
            && attempt->expected_now && attempt->stage == STAGE_ASSIGNED
            && d->lab->now - attempt->created_at < patience_ms)
            return !is_ready(choice->readiness);
    return false;
}

static bool try_choice(const struct decision *d, const struct choice *choice)
{
    const struct job_set *set = d->set;
    struct attempts_there there = attempts_on(d, choice);
    bool now = choice->has_room && !there.is_queued_on_offer;
    bool races = may_race(set, choice) && (set->group_id || !there.arrived_unused);
    bool may_add = may_use_cluster(d, choice->view.cluster) || (now && set->group_id);

    if (is_too_early_for(d, choice))
        return false;
    if (d->free > 0 && (now || !set->group_id))
        return place(d, choice, now, false);
    if (now && races && may_add && d->wanted > 0)
        return place(d, choice, true, true);
    if (now)
        return (d->wanted > 0 || has_exclusive(set)) && !there.was_withdrawn
               && withdraw_to_move(d, choice);
    if (!may_add || there.waiting >= MOST_QUEUED)
        return false;
    if (races)
        return there.waiting < d->wanted && place(d, choice, false, true);
    return d->free > 0
           && (d->clusters.count == 0 || choice->readiness.bytes <= RACING_BYTES
               || texts_have(d->clusters, choice->view.cluster))
           && place(d, choice, false, false);
}

static bool add_or_move(const struct decision *d, struct choices choices)
{
    bool has_cpu_attempt = false;

    FOR_EACH (attempt, d->set->attempts)
        has_cpu_attempt |= attempt_is_pending(attempt) && !attempt->offer.gpu;
    FOR_EACH (choice, choices) {
        bool wastes_gpus = choice->view.offer.gpu && choice->view.shape.gpus == 0;

        if (choice->view.availability > AVAILABILITY_QUEUE
            || (wastes_gpus && (has_cpu_attempt || !choices.items[0].view.offer.gpu)))
            choices.count = choice - choices.items;
    }

    /* First try the offers with room, except those that the set has moved away from. Such an offer
     * may seem to have room and yet start nothing, as before a maintenance. */
    FOR_EACH (choice, choices)
        if (choice->has_room && !attempts_on(d, choice).was_withdrawn && try_choice(d, choice))
            return true;
    FOR_EACH (choice, choices)
        if (try_choice(d, choice))
            return true;
    return false;
}

static bool has_been_declined(const struct job_set *set)
{
    size_t refusals = 0;

    FOR_EACH (attempt, set->attempts)
        refusals += attempt->outcome == OUTCOME_DECLINED
                        ? MOST_RETURNS
                        : attempt->outcome == OUTCOME_RETURNED
                              && !text_equal(attempt->cause, RETURNED_FOR_NOW);
    return refusals >= MOST_RETURNS;
}

/* What the set's attempts wait for, if none has reached a scheduler's queue yet; else NULL. */
static const char *unready_reason(const struct job_set *set)
{
    const char *reason = NULL;

    FOR_EACH (attempt, set->attempts) {
        if (attempt_is_pending(attempt) && attempt->stage != STAGE_ASSIGNED)
            return NULL;
        if (attempt_is_pending(attempt) && is_unready(attempt))
            reason = text_or(reason, attempt->reason);
    }
    return reason;
}

/* Makes the event that says why the free jobs wait, or that fails them if no offer will take them.
 * Returns false if the set already has that reason. */
static bool wait_or_give_up(struct decision *d, struct choices choices)
{
    const struct job_set *set = d->set;
    bool cannot_run =
        choices.count == 0 || choices.items[0].view.availability == AVAILABILITY_NEVER;
    const char *reason = texts_join(d->arena, placement_reasons(d->arena, choices), "; ");

    texts_sort(&d->clusters);
    const char *unready = unready_reason(set);

    if (unready && set->group_id)
        reason = unready;
    else if (d->free == 0)
        reason = set->at_once
                     ? text_format(d->arena, "at most %" PRId64 " may run at once", set->at_once)
                     : NULL;
    else if (d->clusters.count > 0)
        reason = text_format(d->arena, "waits in the queue on %s",
                             texts_join(d->arena, d->clusters, ", "));

    /* Give up only after a cluster has declined the set. Until then, a grant or a new agent may
     * still let it run. */
    bool gives_up = d->free > 0 && d->clusters.count == 0 && set->others == 0 && cannot_run
                    && has_been_declined(set);

    d->event->kind = gives_up ? EVENT_GIVE_UP : EVENT_WAIT;
    d->event->reason = reason;
    if (set->group_id)
        return gives_up || !text_equal(reason, set->reason);
    return d->free > 0 && (gives_up || !text_equal(reason, set->jobs.items[0].reason));
}

bool placement_decide(struct arena *arena, struct lab *lab, const struct job_set *set,
                      const char *attempt_id, struct event *event)
{
    struct decision d = { arena, lab, set, attempt_id, event };

    *event = (struct event){ .now = lab->now };
    FOR_EACH (attempt, set->attempts)
        if (attempt_is_pending(attempt) && !attempt->online && !attempt->handed_over)
            return withdraw(&d, attempt, "its agent went offline before it got the job");
    if (set->blocked || job_set_needs_reload(set))
        return false;
    count_needs(&d);
    bool needs_nothing = d.free == 0 && d.wanted <= 0 && !has_exclusive(set);
    struct choices choices =
        needs_nothing ? (struct choices){ 0 } : placement_rank(arena, lab, set);

    return add_or_move(&d, choices) || wait_or_give_up(&d, choices);
}
