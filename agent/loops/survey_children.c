#include "loops/survey_children.h"

#include "attempt/children.h"
#include "attempt/submission.h"
#include "berth/base/clock.h"
#include "berth/base/limits.h"
#include "berth/batch/render.h"
#include "berth/os/log.h"

#define SLACK_MS (600 * SECOND_MS) /* for clocks that differ, and records that come late */

struct started {
    struct submission submission;
    struct gate gate;
    struct known_children children;
};

/* False unless the attempt has started. Errors are ignored here, since the watch loop reports
 * them. */
static bool load_started(struct arena *arena, const struct agent *agent, const struct order *order,
                         struct started *attempt)
{
    const struct submission *submission = &attempt->submission;
    struct error ignored;

    return submission_load(arena, agent, order->attempt_id, &attempt->submission, &ignored) > 0
           && gate_read(arena, submission->gate, submission->folder, &attempt->gate, &ignored) == 0
           && (attempt->gate.runs.count > 0 || attempt->gate.purged)
           && children_load(arena, submission->folder, &attempt->children, &ignored) == 0;
}

static struct child_filter filter_of(struct arena *arena, const struct order *order,
                                     const struct started *attempt)
{
    return children_filter(arena, order, attempt->submission.folder, &attempt->gate);
}

/* Maps each job's id to its index in JOBS, which may have many thousands. */
static json_t *index_by_id(struct arena *arena, struct direct_jobs jobs)
{
    json_t *by_id = json_keep(arena, json_object());

    FOR_EACH (job, jobs)
        json_object_set_new(by_id, job->id, json_integer(job - jobs.items));
    return by_id;
}

static bool wrapper_saw_child(struct arena *arena, const struct order *order,
                              const struct started *attempt)
{
    bool saw = attempt->gate.runs.count > 0 && LIST_LAST(attempt->gate.runs)->sent == SENT_SOME;

    for (int64_t seat = 0; order->pack > 1 && seat < MIN(order->pack, LIMIT_PACK); seat++)
        saw |= gate_read_seat(arena, batch_seat(arena, attempt->submission.folder, seat)).sent
               == SENT_SOME;
    return saw;
}

static bool lists_child(const struct listing *listing, const struct child_filter *filter)
{
    FOR_EACH (job, listing->direct.jobs)
        if (children_seat_of(filter, job) != NONE)
            return true;
    return false;
}

/* The time since which a child may have ended without any listing showing it; or 0. */
static int64_t missed_since(struct arena *arena, const struct order *order,
                            const struct started *attempt, const struct listing *listing,
                            const json_t *by_id)
{
    FOR_EACH (child, attempt->children.list)
        if (!job_state_is_final(child->job.state) && !json_object_get(by_id, child->job.id))
            return MAX(1, attempt->children.complete_at);
    if (attempt->children.list.count > 0 || !wrapper_saw_child(arena, order, attempt))
        return 0;
    struct child_filter filter = filter_of(arena, order, attempt);

    return filter.folders.count == 0 || lists_child(listing, &filter) ? 0
                                                                      : attempt->submission.at_ms;
}

/* Adds the ended jobs from accounting. If a job is also in the queue, the queue's entry stays. Of a
 * requeued job's records, the last counts. */
static void add_recorded(struct arena *arena, struct listing *listing, json_t *by_id,
                         struct direct_jobs recorded)
{
    struct direct_jobs *jobs = &listing->direct.jobs;
    size_t queued = jobs->count;

    FOR_EACH (job, recorded) {
        const json_t *index = json_object_get(by_id, job->id);
        struct direct_job copy = *job;

        if (!job_state_is_final(job->state)
            || (index && (size_t)json_integer_value(index) < queued))
            continue;
        copy.id = text_copy(arena, job->id);
        copy.name = text_copy(arena, job->name);
        copy.folder = text_copy(arena, job->folder);
        if (index) {
            jobs->items[json_integer_value(index)] = copy;
        } else {
            json_object_set_new(by_id, job->id, json_integer((json_int_t)jobs->count));
            LIST_ADD(arena, *jobs, copy);
        }
    }
}

void recall_children(struct arena *arena, const struct agent *agent,
                     struct examined_orders examined, struct listing *listing)
{
    if (!agent->scheduler->read_history)
        return;
    struct arena scratch = { 0 };
    json_t *by_id = index_by_id(&scratch, listing->direct.jobs);
    struct scheduler_records runs = { 0 };
    int64_t since = 0;
    struct error err;

    FOR_EACH (each, examined) {
        const struct order *order = *each;
        const struct scheduler_job *listed = listing_find(listing, order->attempt_id, NULL);
        bool only_waits = listed && listed->state <= LISTED_HOPELESS && !listed->restarts;
        struct arena own = { 0 };
        struct started attempt;
        int64_t missed = !only_waits && load_started(&own, agent, order, &attempt)
                             ? missed_since(&own, order, &attempt, listing, by_id)
                             : 0;

        since = missed && (!since || missed < since) ? missed : since;
        arena_free(&own);
    }
    struct period window = { MAX(0, since - SLACK_MS), clock_now() + SLACK_MS };

    if (since && agent->scheduler->read_history(&scratch, agent, window, &runs, &err) == 0) {
        add_recorded(arena, listing, by_id, runs.jobs);
    } else if (since && err.kind != ERROR_REFUSED) { /* ERROR_REFUSED: accounting is off */
        log_event(LOG_WARNING, NO_FIELDS, "cannot look up the jobs that a job sent: %s", err.text);
        listing->is_partial |= err.kind == ERROR_UNAVAILABLE; /* so no child counts as lost */
    }
    arena_free(&scratch);
}

static bool is_to_stop(const struct order *order, int64_t seat)
{
    return order->want == WANT_STOP
           || ((size_t)seat < order->seats.count && order->seats.items[seat].stop);
}

bool order_stops_any(const struct order *order)
{
    bool stop = order->want == WANT_STOP;

    FOR_EACH (seat, order->seats)
        stop |= seat->stop;
    return stop;
}

/* Whether to cancel a child that the scheduler will never start. Not while the parent's script
 * runs, which may still repair the child. And not before the watch loop has saved the obstacle, or
 * the child would seem to have been cancelled by somebody else. */
static bool is_given_up(struct arena *arena, const struct order *order,
                        const struct started *attempt, const struct direct_job *job, int64_t seat)
{
    const struct known_child *known =
        job->obstacle ? children_find(&attempt->children, job->id) : NULL;

    if (!known || !known->job.obstacle)
        return false;
    if (attempt->children.own_end.outcome != OUTCOME_NONE || order->pack <= 1)
        return attempt->children.own_end.outcome != OUTCOME_NONE;
    struct gate_run end =
        gate_read_seat(arena, batch_seat(arena, attempt->submission.folder, seat));

    return end.exit_code != NONE && end.end != END_SIGNALLED;
}

void cancel_children(const struct agent *agent, struct examined_orders examined,
                     const struct listing *listing)
{
    struct direct_jobs unfinished = { 0 }, unwanted = { 0 };
    struct arena arena = { 0 };
    bool any_obstacle = false;
    struct error err;

    FOR_EACH (job, listing->direct.jobs) {
        if (!job_state_is_final(job->state)) {
            LIST_ADD(&arena, unfinished, *job);
            any_obstacle |= job->obstacle != OBSTACLE_NONE;
        }
    }
    FOR_EACH (each, examined) {
        const struct order *order = *each;
        struct arena own = { 0 };
        struct started attempt;

        if (unfinished.count > 0 && (any_obstacle || order_stops_any(order))
            && load_started(&own, agent, order, &attempt)) {
            struct child_filter filter = filter_of(&own, order, &attempt);

            FOR_EACH (job, unfinished) {
                int64_t seat = children_seat_of(&filter, job);

                if (seat != NONE
                    && (is_to_stop(order, seat) || is_given_up(&own, order, &attempt, job, seat)))
                    LIST_ADD(&arena, unwanted, *job);
            }
        }
        arena_free(&own);
    }
    if (unwanted.count > 0 && agent->scheduler->cancel_direct(&arena, agent, unwanted, &err) < 0)
        log_event(LOG_WARNING, NO_FIELDS, "cannot cancel the jobs that a job sent yet: %s",
                  err.text);
    arena_free(&arena);
}
