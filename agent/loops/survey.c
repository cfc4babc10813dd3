/* The survey loop: the agent's regular queries of the scheduler. Once in each survey interval it
 * takes a listing of the account's jobs, for the other loops, and a survey of what is free, for the
 * server. Within an interval it takes at most one more listing, if another loop asks. It also
 * cancels listed jobs that should be gone. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "attempt/gate.h"
#include "attempt/submission.h"
#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/base/limits.h"
#include "berth/batch/render.h"
#include "berth/os/log.h"
#include "berth/os/process.h"
#include "loops/loop.h"
#include "loops/survey_children.h"
#include "scheduler/direct.h"

/* The scheduler needs some time to catch up with what a wrapper has written. */
#define EXTRA_DELAY_MS 1000
#define QUERIES_PER_INTERVAL 5 /* per survey interval; ten a minute at the default length */
#define LONGEST_STRETCH 3      /* in survey intervals; the server trusts no older survey */

#define SPARE_JOBS 100
#define LEAVING_MS (30 * SECOND_MS) /* for a job that has ended to leave the queue by itself */

struct survey_state {
    int64_t began_at;       /* when this survey interval began, by clock_steady() */
    int64_t queries_before; /* the count of queries when this interval began */
    bool extra_spent, has_listed;
    struct tracked_attempts tracked;         /* as of the last listing */
    char profile_version[DIGEST_LENGTH + 1]; /* as last seen */
    char profile_digest[DIGEST_LENGTH + 1];  /* of the profile's part of a survey */
};

static void fill_from_profile(struct arena *arena, const struct agent *agent, struct survey *survey)
{
    const struct profile *profile = &agent->profile;

    *survey = (struct survey){ profile->scheduler,
                               profile->work_dir,
                               profile->serves,
                               profile->poll_s,
                               profile->max_queued,
                               .races = profile->races,
                               .keep_s = profile->keep_s,
                               .keeps_outputs = profile->keeps_outputs,
                               .rates = profile->rates,
                               .signers = profile->signers,
                               .login = { agent->sender.host,
                                          text_or(process_account(arena), getenv("USER")),
                                          profile->ssh, profile->forwards } };
    FOR_EACH (offer, profile->offers)
        LIST_ADD(arena, survey->offers, *offer);
    FOR_EACH (qos, profile->qos)
        if (qos->surcharge)
            LIST_ADD(arena, survey->qos, *qos);
    FOR_EACH (env, profile->envs)
        LIST_ADD(arena, survey->envs, env->name);
    FOR_EACH (set, profile->data)
        LIST_ADD(arena, survey->data, set->name);
}

int survey_take(struct arena *arena, const struct agent *agent, const struct listing *listing,
                struct survey *survey, struct error *err)
{
    int64_t began = clock_steady();

    fill_from_profile(arena, agent, survey);
    if (agent->scheduler->survey(arena, agent, listing, survey, err) < 0)
        return -1;
    survey->direct_queued = agent->profile.no_import ? 0 : direct_count_queued(&listing->direct);
    survey->age_ms = clock_steady() - began;
    return 0;
}

int survey_send(struct arena *arena, const struct agent *agent, struct client *client,
                const struct survey *survey, struct error *err)
{
    struct survey_message message = { agent->sender, *survey };
    struct call call = { "POST", "/v1/agent/survey",
                         record_to_json(arena, &survey_message_schema, &message) };

    return client_call(client, arena, &call, err);
}

/* The orders can be large, so this loop holds them only briefly, and not while it waits for the
 * scheduler. There are none while the journal is replayed. */
static const struct orders *latest_orders(const struct worker *worker, struct arena *arena)
{
    static const struct orders none;
    const struct orders *orders = shared_state_read(worker->shared, SHARED_ORDERS, arena);

    return orders ? orders : &none;
}

/* The ordered attempts that the scheduler may have. Each one's record is read only once. */
static struct tracked_attempts list_tracked(struct worker *worker)
{
    struct survey_state *state = worker->memory;
    struct arena held = { 0 }, kept = { 0 };
    const struct orders *orders = latest_orders(worker, &held);
    struct attempt_index by_id = ATTEMPT_INDEX(&held, state->tracked);
    struct tracked_attempts tracked = {
        arena_alloc(&kept, orders->orders.count * sizeof *tracked.items), 0, orders->orders.count
    };

    FOR_EACH (order, orders->orders) {
        int64_t known = ATTEMPT_FIND(by_id, state->tracked, order->attempt_id, NONE);
        struct tracked_attempt attempt = { 0 };
        struct arena scratch = { 0 };
        struct submission submission;
        struct error ignored; /* the watch loop reports it */

        if (known != NONE)
            attempt = state->tracked.items[known];
        else if (submission_load(&scratch, worker->agent, order->attempt_id, &submission, &ignored)
                     > 0
                 && (submission.phase == PHASE_ACCEPTED || submission.phase == PHASE_UNSURE))
            attempt = (struct tracked_attempt){ order->attempt_id, submission.at_ms, submission.tag,
                                                submission.scheduler_id };
        if (attempt.attempt_id)
            LIST_ADD(&kept, tracked,
                     { text_copy(&kept, attempt.attempt_id), attempt.submitted_at,
                       text_copy(&kept, attempt.tag), text_copy(&kept, attempt.id) });
        arena_free(&scratch);
    }
    arena_free(&held);
    arena_free(&worker->kept);
    worker->kept = kept;
    return state->tracked = tracked;
}

/* The orders whose gates and folders are worth reading for this listing. The others' jobs simply
 * wait or run. Before its first listing, the agent does not know which those are. STEADY gets a
 * mark for each of those jobs in the listing. */
static struct examined_orders choose_examined(const struct worker *worker, struct arena *arena,
                                              const struct orders *orders,
                                              const struct listing *listing, bool *steady)
{
    const struct survey_state *state = worker->memory;
    struct texts named = shared_state_copy(worker->shared, SET_TO_EXAMINE, arena);
    struct attempt_index by_id = ATTEMPT_INDEX(arena, named);
    struct examined_orders examined = { 0 };

    FOR_EACH (order, orders->orders) {
        const struct scheduler_job *listed = listing_find(listing, order->attempt_id, NULL);

        if (state->has_listed && listed && !scheduler_job_has_ended(listed) && !listed->restarts
            && !order_stops_any(order)
            && ATTEMPT_FIND(by_id, named, order->attempt_id, NONE) == NONE)
            steady[listed - listing->jobs.items] = true;
        else
            LIST_ADD(arena, examined, order);
    }
    return examined;
}

static bool is_unwanted(const struct agent *agent, const char *attempt_id)
{
    struct arena scratch = { 0 };
    const char *gate = batch_gate(&scratch, agent->profile.work_dir, attempt_id);
    int64_t closed_at = gate_closed_at(&scratch, gate);
    bool has_stop = gate_has_stop(&scratch, gate);

    arena_free(&scratch);
    return has_stop || (closed_at && llabs(clock_now() - closed_at) > LEAVING_MS);
}

/* Cancels listed jobs that should be gone, and would keep their nodes until their time limit: jobs
 * whose cancel failed, late duplicates of ended attempts, and jobs whose end the scheduler forgot
 * in a crash. */
static void cancel_unwanted(const struct worker *worker, struct arena *arena,
                            const struct listing *listing, const bool *steady)
{
    const struct agent *agent = worker->agent;
    struct direct_jobs renamed = { 0 };
    struct error err;

    FOR_EACH (listed, listing->jobs) {
        if (scheduler_job_has_ended(listed) || steady[listed - listing->jobs.items]
            || !is_unwanted(agent, listed->attempt_id))
            continue;
        if (listed->is_renamed)
            LIST_ADD(arena, renamed, { .id = listed->id });
        else
            shared_state_add(worker->shared, SET_TO_CANCEL,
                             text_or(listed->tag, listed->attempt_id));
    }
    if (renamed.count > 0 && agent->scheduler->cancel_direct(arena, agent, renamed, &err) < 0)
        log_event(LOG_WARNING, NO_FIELDS, "cannot cancel job %s yet: %s", renamed.items->id,
                  err.text);
}

/* Does what the survey loop must do right after a listing. Adds to the listing, in POSTED. */
static void act_on(const struct worker *worker, struct arena *posted, struct listing *listing)
{
    struct survey_state *state = worker->memory;
    struct arena scratch = { 0 };
    bool *steady = arena_alloc(&scratch, listing->jobs.count);
    struct examined_orders examined =
        choose_examined(worker, &scratch, latest_orders(worker, &scratch), listing, steady);

    state->has_listed = true;
    cancel_unwanted(worker, &scratch, listing, steady);
    cancel_children(worker->agent, examined, listing);
    recall_children(posted, worker->agent, examined, listing);
    arena_free(&scratch);
}

/* The listing stays valid in ARENA. */
static const struct listing *take_listing(struct worker *worker, struct arena *arena,
                                          struct error *err)
{
    struct arena posted = { 0 };
    struct listing *listing = arena_alloc(&posted, sizeof *listing);
    const struct agent *agent =
        shared_state_read(worker->shared, SHARED_AGENT, &posted); /* lives as long as the listing */

    shared_state_listing_asked(worker->shared, true);
    listing->began_at = clock_now();
    listing->began_steady = clock_steady();
    struct tracked_attempts tracked = list_tracked(worker);

    listing->jobs.capacity = tracked.count + SPARE_JOBS; /* growing would leave large copies */
    listing->jobs.items =
        arena_alloc(&posted, listing->jobs.capacity * sizeof(struct scheduler_job));
    if (agent->scheduler->list(&posted, agent, tracked, listing, err) < 0) {
        arena_free(&posted);
        return NULL;
    }
    if (listing->by_id.covered < listing->jobs.count)
        listing->by_id = ATTEMPT_INDEX(&posted, listing->jobs);
    act_on(worker, &posted, listing);
    shared_state_post(worker->shared, SHARED_LISTING, &posted, listing);
    return shared_state_read(worker->shared, SHARED_LISTING, arena);
}

static int publish(const struct worker *worker, struct arena *arena, const struct listing *listing,
                   struct error *err)
{
    struct arena posted = { 0 }, scratch = { 0 };
    struct survey survey;

    if (profile_awaits_offers(&worker->agent->profile))
        return 0;
    int result = survey_take(&scratch, worker->agent, listing, &survey, err);

    survey.races &= !worker->once; /* no agent would be running to give a rival its permit */
    if (result == 0)
        shared_state_post(worker->shared, SHARED_SURVEY, &posted,
                          record_copy(&posted, &survey_schema, &survey));
    arena_free(&scratch);
    if (result < 0)
        return -1;
    return survey_send(arena, worker->agent, worker->client,
                       shared_state_read(worker->shared, SHARED_SURVEY, arena), err);
}

/* When the next survey is due. An interval that has used more than its share of queries is
 * stretched. */
static int64_t next_survey_at(const struct worker *worker, const struct survey_state *state)
{
    int64_t interval_ms = worker->agent->profile.poll_s * SECOND_MS;
    int64_t queries = shared_state_count(worker->shared, COUNT_QUERIES, 0) - state->queries_before;
    int64_t paced_ms =
        queries * MIN(interval_ms, DEFAULT_POLL_S * SECOND_MS) / QUERIES_PER_INTERVAL;

    return state->began_at + MIN(MAX(interval_ms, paced_ms), LONGEST_STRETCH * interval_ms);
}

/* Whether the profile has changed in a way that the server sees, which calls for an early survey.
 * Most discoveries find what the last one did. */
static bool profile_has_changed(struct arena *arena, const struct agent *agent,
                                struct survey_state *state)
{
    struct survey survey;

    if (text_equal(state->profile_version, agent->profile_version))
        return false;
    fill_from_profile(arena, agent, &survey);
    const char *profile_digest =
        digest_of(arena, bytes_of(record_write(arena, &survey_schema, &survey)));
    bool has_changed = !text_equal(state->profile_digest, profile_digest);

    snprintf(state->profile_version, sizeof state->profile_version, "%s", agent->profile_version);
    snprintf(state->profile_digest, sizeof state->profile_digest, "%s", profile_digest);
    return has_changed;
}

static int64_t survey_when_due(struct worker *worker, struct arena *arena, struct error *err)
{
    struct survey_state *state = worker->memory;
    int64_t now = clock_steady(), asked_at = shared_state_listing_asked(worker->shared, false);

    if (!shared_state_has(worker->shared, SHARED_ORDERS))
        return UNTIL_WOKEN;
    int64_t due =
        profile_has_changed(arena, worker->agent, state) ? 0 : next_survey_at(worker, state);
    int64_t extra = asked_at && !state->extra_spent ? asked_at + EXTRA_DELAY_MS : due;

    if (now < MIN(extra, due))
        return MIN(extra, due) - now;

    state->extra_spent = now < due;
    if (!state->extra_spent) {
        state->began_at = now;
        state->queries_before = shared_state_count(worker->shared, COUNT_QUERIES, 0);
    }
    const struct listing *listing = take_listing(worker, arena, err);

    if (!listing || (!state->extra_spent && publish(worker, arena, listing, err) < 0))
        return -1;
    return 0;
}

const struct loop survey_loop = { "scheduler", sizeof(struct survey_state), survey_when_due };
