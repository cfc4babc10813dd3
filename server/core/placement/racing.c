/* Where a party queues. It takes what can start now. Failing that it takes places in the shortest
 * queues, and whichever place starts first gets the next job. */
#include <inttypes.h>

#include "berth/base/clock.h"
#include "core/placement/budget.h"
#include "core/placement/inputs.h"
#include "core/placement/rank.h"
#include "core/placement/unseen.h"

#define USUAL_RACE 3   /* clusters, for a single job; a group queues on all */
#define MOST_PLACES 32 /* of a group in one cluster's queue; one that starts is replaced */
#define PATIENCE_MS (15 * SECOND_MS) /* with an attempt that should have started at once */

struct decision {
    struct arena *arena;
    struct lab *lab;
    const struct job_set *set;
    const char *attempt_id;
    struct event *event;

    int64_t free;          /* jobs that could be seated */
    int64_t wanted;        /* attempts that it could use, beyond those that are about to start */
    struct texts clusters; /* where it has a place */
};

static bool is_about_to_start(const struct decision *d, const struct attempt *attempt)
{
    bool overdue = attempt->stage == STAGE_QUEUED
                   && (attempt->reason || d->lab->now - attempt->created_at > PATIENCE_MS);

    return attempt->arrived || (attempt->prompt && !overdue);
}

static void take_stock(struct decision *d)
{
    d->free = job_set_free(d->set);
    d->wanted = job_set_demand(d->set);
    FOR_EACH (attempt, d->set->attempts) {
        if (!attempt_is_pending(attempt)) { /* what it yields is spoken for, or placed anew */
            d->wanted -= attempt_can_yield(attempt);
        } else if (attempt->online) {
            texts_add_once(d->arena, &d->clusters, attempt->cluster);
            d->wanted -= !attempt->exclusive && is_about_to_start(d, attempt);
        }
    }
}

static void take_off(const struct decision *d, const struct choice *choice)
{
    const struct choice_view *view = &choice->view;

    lab_deduct(
        d->arena, d->lab,
        &(struct sent){ choice->site->agent_id, view->cluster, view->offer.name, view->shape });
}

/* Files are not sent in bulk for a place that may never be used.  */
static bool may_race(const struct job_set *set, const struct site *site)
{
    return site->survey.races && set->code_bytes + inputs_missing(set, site) <= RACING_BYTES
           && !set->policy.interactive && (set->group_id || set->policy.race != 1);
}

static bool place(const struct decision *d, const struct choice *choice, bool prompt, bool rival)
{
    const struct choice_view *view = &choice->view;
    struct attempt attempt = {
        .attempt_id = d->attempt_id,
        .agent_id = choice->site->agent_id,
        .cluster = view->cluster,
        .online = true,
        .offer = view->offer,
        .shape = view->shape,
        .rival = rival,
        .exclusive = !may_race(d->set, choice->site),
        .prompt = prompt,
        .allocation_id = choice->allocation ? choice->allocation->id : 0,
        .tariff = choice->tariff,
        .hourly_price = choice->hourly_price,
    };

    d->event->kind = EVENT_PLACE;
    d->event->attempt = arena_copy(d->arena, &attempt, sizeof attempt);
    if (choice->allocation)
        choice->allocation->held += view->price;
    budget_take(d->lab->budgets, d->set, &view->shape);
    take_off(d, choice);
    return true;
}

static bool withdraw(const struct decision *d, const struct attempt *attempt, const char *reason)
{
    d->event->kind = EVENT_WITHDRAW;
    d->event->attempt_id = attempt->attempt_id;
    d->event->reason = reason;
    return true;
}

/* What the party has, and has had, on a choice's offer and cluster. */
struct standing_there {
    int64_t places; /* in that cluster's queue */
    bool stuck;     /* one waits on that very offer, whatever the survey says */
    bool left;      /* one was withdrawn from it */
    bool missed;    /* one came to the gate there, and no permit reached it */
};

static struct standing_there look_at(const struct decision *d, const struct choice *choice)
{
    struct standing_there there = { 0 };

    FOR_EACH (attempt, d->set->attempts) {
        bool waits = attempt_is_pending(attempt) && !is_about_to_start(d, attempt);

        there.places += waits && text_equal(attempt->cluster, choice->view.cluster);
        if (choice_has(choice, attempt)) {
            there.stuck |= waits;
            there.left |=
                attempt->outcome == OUTCOME_WITHDRAWN && (!d->set->group_id || attempt->exclusive);
            there.missed |= attempt->arrived && outcome_never_ran(attempt->outcome)
                            && attempt->seats.count == 0;
        }
    }
    return there;
}

static bool has_room_for(const struct decision *d, const char *cluster)
{
    int64_t race = d->set->policy.race;
    int64_t most = race ? race : d->set->group_id ? INT64_MAX : USUAL_RACE;

    return texts_have(d->clusters, cluster) || (int64_t)d->clusters.count < most;
}

/* Gives up a place for an offer that has room now: a single job's newest, or a group's newest that
 * may not be raced. It never moves back, which bounds its moves. */
static bool make_way(const struct decision *d, const struct choice *choice)
{
    const struct attempt *last = NULL;

    FOR_EACH (attempt, d->set->attempts) {
        if (attempt->want == WANT_WITHDRAW && attempt->stage != STAGE_ENDED && attempt->online
            && attempt->seats.count > 0)
            return false; /* one at a time */
        if (attempt_is_pending(attempt) && attempt->online && attempt->reason && !attempt->arrived
            && (!d->set->group_id || attempt->exclusive))
            last = attempt;
    }
    if (!last || d->set->policy.interactive)
        return false;
    if (last->exclusive) /* its job comes back later, and must still find that room */
        take_off(d, choice);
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

static bool try_choice(const struct decision *d, const struct choice *choice)
{
    const struct job_set *set = d->set;
    struct standing_there there = look_at(d, choice);
    bool now = choice->has_room && !there.stuck;
    bool races = may_race(set, choice->site) && (set->group_id || !there.missed);
    bool has_room = has_room_for(d, choice->view.cluster) || (now && set->group_id);

    if (d->free > 0 && (now || !set->group_id))
        return place(d, choice, now, false);
    if (now && races && has_room && d->wanted > 0)
        return place(d, choice, true, true);
    if (now)
        return (d->wanted > 0 || has_exclusive(set)) && !there.left && make_way(d, choice);
    if (!has_room || there.places >= MOST_PLACES)
        return false;
    if (races)
        return there.places < d->wanted && place(d, choice, false, true);
    return d->free > 0
           && (d->clusters.count == 0 || inputs_missing(set, choice->site) <= RACING_BYTES
               || texts_have(d->clusters, choice->view.cluster))
           && place(d, choice, false, false);
}

static bool add_or_move(const struct decision *d, struct choices choices)
{
    bool has_cpu_place = false;

    FOR_EACH (attempt, d->set->attempts)
        has_cpu_place |= attempt_is_pending(attempt) && !attempt->offer.gpu;
    FOR_EACH (choice, choices) {
        bool wastes_gpus = choice->view.offer.gpu && choice->view.shape.gpus == 0;

        if (choice->view.availability > AVAILABILITY_QUEUE
            || (wastes_gpus && (has_cpu_place || !choices.items[0].view.offer.gpu)))
            choices.count = choice - choices.items;
    }

    /* An offer that it has moved away from may still seem to have room, as before a maintenance. */
    FOR_EACH (choice, choices)
        if (choice->has_room && !look_at(d, choice).left && try_choice(d, choice))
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

/* Says why the free jobs wait, unless that has been said. */
static bool hold_back(struct decision *d, struct choices choices)
{
    const struct job_set *set = d->set;
    bool hopeless = choices.count == 0 || choices.items[0].view.availability == AVAILABILITY_NEVER;
    const char *reason = texts_join(d->arena, placement_reasons(d->arena, choices), "; ");

    texts_sort(&d->clusters);
    if (d->free == 0)
        reason = set->at_once
                     ? text_format(d->arena, "at most %" PRId64 " may run at once", set->at_once)
                     : NULL;
    else if (d->clusters.count > 0)
        reason = text_format(d->arena, "in line on %s", texts_join(d->arena, d->clusters, ", "));

    /* With no refusal yet, a grant or a new agent may still come. */
    bool gives_up = d->free > 0 && d->clusters.count == 0 && set->others == 0 && hopeless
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
    if (set->blocked || job_set_is_short(set))
        return false;
    take_stock(&d);
    bool is_content = d.free == 0 && d.wanted <= 0 && !has_exclusive(set);
    struct choices choices = is_content ? (struct choices){ 0 } : placement_rank(arena, lab, set);

    return add_or_move(&d, choices) || hold_back(&d, choices);
}
