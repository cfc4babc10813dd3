/* The events of the state machine; machine.h has its invariants.
 *
 * machine_step() copies the job set, lets the event's handler edit the copy, and then runs the race
 * in seating.c. Reports can be late, repeated or lost, so each carries the whole state of an
 * attempt, and is merged into what the server already knows. An attempt ends only in end_attempt(),
 * which charges it, releases its hold and empties its seats. */
#include "berth/base/clock.h"
#include "berth/base/rule.h"
#include "berth/model/cause.h"
#include "core/state/records.h"
#include "core/state/step.h"

static void end_attempt(struct step *step, struct attempt *attempt, const struct report *report)
{
    enum outcome outcome = report->outcome;
    struct ending ending = { outcome,        attempt->reason, report->exit_code, step->event->now,
                             attempt->cause, report->detail,  report->summary };

    /* An agent whose gate was deleted may report that nothing ran. If an earlier report had a run,
     * the job ends as lost, since it must not be placed again as if it had never run. */
    if (outcome_never_ran(outcome) && attempt->runs.count > 0)
        ending.outcome = OUTCOME_LOST;
    /* A rival ran no job, however it ended. If someone cancelled it on the cluster, the offer
     * counts as declined, so that Berth does not queue there again. */
    if (!outcome_never_ran(outcome) && attempt->seats.count == 0)
        ending.outcome = outcome == OUTCOME_CANCELLED ? OUTCOME_DECLINED : OUTCOME_RETURNED;
    FOR_EACH (run, attempt->runs) {
        if (!run->ended_ms)
            run->ended_ms =
                MAX(run->started_ms,
                    MIN(step->event->now, run->started_ms + attempt_time_s(attempt) * SECOND_MS));
        ending.at = run->ended_ms;
    }
    attempt->stage = STAGE_ENDED;
    attempt->outcome = ending.outcome;
    attempt->ended_at = step->event->now;
    bill_time(step, attempt);
    RULE("hold-is-released", bill_release(step, attempt));
    FOR_EACH (seat, attempt->seats) {
        /* A pack's success does not cover a task that was being cancelled. An agent whose orders
         * were out of date reports no outcome for that task's seat. */
        if (seat->stop && step->set->pack > 1 && ending.outcome == OUTCOME_SUCCEEDED)
            leave_seat(step, attempt, seat,
                       (struct ending){ OUTCOME_CANCELLED, .exit_code = NONE, ending.at });
        else
            leave_seat(step, attempt, seat, ending);
    }
}

void withdraw_attempt(struct step *step, struct attempt *attempt, enum want want,
                      const char *reason)
{
    if (attempt->want == WANT_RUN && reason)
        attempt->reason = reason;
    attempt->want = MAX(attempt->want, want);
    /* A withdrawn rival will never get a job, so its credit is released without waiting for its
     * agent. */
    if (attempt->seats.count == 0)
        bill_release(step, attempt);
    if (RULE("only-the-gate-frees", !attempt->handed_over))
        end_attempt(step, attempt,
                    &(struct report){ .outcome = OUTCOME_WITHDRAWN, .exit_code = NONE });
}

static void add_attempt(struct step *step, const struct attempt *chosen)
{
    struct job_set *set = step->set;

    if (job_set_attempt(set, chosen->attempt_id)
        || (chosen->rival ? job_set_demand(set) : job_set_seatable(set)) == 0)
        return;
    LIST_ADD(step->arena, set->attempts, *chosen);
    struct attempt *attempt = LIST_LAST(set->attempts);

    attempt->created_at = step->event->now;
    bill_hold(step, attempt);
    if (!attempt->rival)
        seat_jobs(step, attempt);
}

static void set_wait_reason(struct step *step)
{
    if (step->set->group_id)
        step->set->reason = step->event->reason;
    FOR_EACH (job, step->set->jobs)
        if (!step->set->group_id && !job->permit && !job_state_is_final(job->state))
            job->reason = step->event->reason;
}

/* Ends the free tasks of a group that were not loaded. */
static void end_unloaded_tasks(struct step *step, enum job_state state)
{
    if (!step->set->has_more)
        return;
    step->changes->rest.cancelled_by = step->event->user;
    end_job(step, &step->changes->rest, state, step->event->reason);
    step->set->has_more = false;
}

static void fail_free_jobs(struct step *step)
{
    FOR_EACH (job, step->set->jobs)
        if (job_is_free(step->set, job))
            end_job(step, job, JOB_FAILED, step->event->reason);
    end_unloaded_tasks(step, JOB_FAILED);
}

static void mark_jobs_lost(struct step *step)
{
    FOR_EACH (job, step->set->jobs)
        if (!job->permit && !job_state_is_final(job->state))
            end_job(step, job, JOB_LOST, step->event->reason);
    end_unloaded_tasks(step, JOB_LOST);
}

/* Stops the job in one seat. The other tasks of a running pack go on. A pack that has not started
 * is withdrawn, and its other tasks return to the pool. */
static void stop_seat(struct step *step, struct attempt *holder, int64_t job_id)
{
    bool any_left = false;

    FOR_EACH (seat, holder->seats) {
        seat->stop |= seat->job_id == job_id;
        any_left |= !seat->stop && seat->outcome == OUTCOME_NONE;
    }
    if (!any_left)
        withdraw_attempt(step, holder, WANT_STOP, NULL);
    else if (holder->runs.count == 0)
        withdraw_attempt(step, holder, WANT_WITHDRAW, "one of its tasks was cancelled");
}

static void cancel(struct step *step, struct job *job)
{
    const struct event *event = step->event;
    struct attempt *holder = job_set_attempt(step->set, job->permit);

    job->cancelled_by = text_or(job->cancelled_by, event->user);
    if (!holder) {
        end_job(step, job, JOB_CANCELLED, event->reason);
        return;
    }
    job->reason = text_format(step->arena, "being cancelled by %s", job->cancelled_by);
    stop_seat(step, holder, job->id);
    if (event->kind != EVENT_ABANDON || holder->online || job_state_is_final(job->state))
        return;

    /* The job ends now, but the attempt stays open. If its agent returns, the agent stops the
     * attempt, and the time that it really ran is charged. */
    if (holder->want == WANT_STOP)
        bill_release(step, holder);
    end_job(step, job, JOB_LOST,
            text_format(step->arena, "given up by %s while the agent on %s was silent", event->user,
                        holder->cluster));
}

static void cancel_jobs(struct step *step)
{
    int64_t only = step->event->job_id;

    FOR_EACH (job, step->set->jobs)
        if ((!only || job->id == only) && !job_state_is_final(job->state)
            && (!step->set->group_id || job->pooled)
            && !(step->event->spares_started && job->started_at))
            cancel(step, job);
    if (!only)
        end_unloaded_tasks(step, JOB_CANCELLED);
}

/* Whether the report says less than the server knows already, because a later report overtook
 * it. */
static bool is_outdated(const struct attempt *attempt, const struct report *report)
{
    size_t known = attempt->runs.count;

    if (report->runs.count != known)
        return report->runs.count < known;
    if (known == 0)
        return report->stage < attempt->stage;
    return LIST_LAST(attempt->runs)->ended_ms && !LIST_LAST(report->runs)->ended_ms;
}

/* A run's start is converted to the server's clock once, when the run is first reported. Its length
 * is by the cluster's clock, and can grow: the scheduler shows a requeue while the run is still
 * saving its work. */
static void merge_runs(struct step *step, struct attempt *attempt, struct runs reported)
{
    for (size_t i = 0; i < reported.count; i++) {
        const struct run *seen = &reported.items[i];

        if (i == attempt->runs.count)
            LIST_ADD(
                step->arena, attempt->runs,
                { seen->number, seen->node, MAX(1, seen->started_ms + step->event->skew_ms), 0 });
        struct run *run = &attempt->runs.items[i];

        run->node = text_or(run->node, seen->node);
        if (seen->ended_ms)
            run->ended_ms = MAX(run->ended_ms, run->started_ms + seen->ended_ms - seen->started_ms);
    }
}

/* A task of a pack can end while the others run on. */
static void merge_seats(struct step *step, struct attempt *attempt, const struct report *report)
{
    for (size_t i = 0; i < MIN(report->seats.count, attempt->seats.count); i++) {
        const struct seat_report *seen = &report->seats.items[i];
        struct seat *seat = &attempt->seats.items[i];

        seat->folder = text_or(seen->folder, seat->folder);
        if (seen->outcome == OUTCOME_NONE || report->runs.count == 0)
            continue;
        int64_t ran_ms = MAX(0, seen->ended_ms - report->runs.items[0].started_ms);

        leave_seat(step, attempt, seat,
                   (struct ending){ seen->outcome, seen->reason, seen->exit_code,
                                    attempt->runs.items[0].started_ms + ran_ms, seen->cause,
                                    seen->detail, seen->summary });
    }
}

/* A job whose own run has failed is still reported as running while it has unfinished children. If
 * the job is to be retried or resumed, stop the attempt, which cancels the children: the next try
 * would do their work again. */
static void stop_children_for_next_try(struct step *step, struct attempt *attempt,
                                       const struct report *report)
{
    const struct policy *policy = &step->set->policy;

    if (report->stage != STAGE_RUNNING || report->children.count == 0 || attempt->seats.count != 1
        || (report->exit_code <= 0 && !report->cause))
        return;
    const struct job *job = job_set_job(step->set, attempt->seats.items[0].job_id);

    if (job
        && (text_equal(report->cause, CAUSE_TIME_LIMIT) ? job->resumes < policy->resume
                                                        : job->retries < policy->retry))
        withdraw_attempt(step, attempt, WANT_STOP, NULL);
}

static void merge_report(struct step *step, const struct report *report)
{
    struct attempt *attempt = job_set_attempt(step->set, report->attempt_id);
    bool ended = report->stage == STAGE_ENDED;

    if (!attempt || !attempt->handed_over || attempt->stage == STAGE_ENDED
        || (!ended && is_outdated(attempt, report)))
        return;
    attempt->scheduler_id = text_or(report->scheduler_id, attempt->scheduler_id);
    attempt->folder = text_or(report->folder, attempt->folder);
    attempt->cause = report->cause;
    attempt->children = report->children;
    attempt->arrived |= report->arrived;
    if (report->offer && texts_have(attempt->shape.site_options.any_of, report->offer)) {
        attempt->offer.name = report->offer;
        attempt->offer.gpu = report->gpu;
        attempt->offer.gpu_mem_gb = report->gpu_mem_gb;
    }
    if (attempt->rival && !attempt->gate_ms)
        attempt->gate_ms = report->gate_ms;
    /* A withdrawn attempt keeps the reason for its withdrawal, unless it started after all. */
    if (attempt->want != WANT_WITHDRAW || report->runs.count > 0)
        attempt->reason = report->reason;
    if (!ended)
        attempt->stage = report->stage;
    if (report->time_s)
        bill_time_limit(step, attempt, report->time_s);
    merge_runs(step, attempt, report->runs);
    follow_attempt(step, attempt);
    merge_seats(step, attempt, report);
    stop_children_for_next_try(step, attempt, report);
    if (ended)
        end_attempt(step, attempt, report);
    else
        bill_time(step, attempt);
}

#define COPY_ITEMS(arena, list)                                                                    \
    ((list).capacity = (list).count,                                                               \
     (list).items = arena_copy(arena, (list).items, (list).count * sizeof *(list).items))

static struct job_set copy_of(struct arena *arena, const struct job_set *set)
{
    struct job_set copy = *set;

    COPY_ITEMS(arena, copy.jobs);
    COPY_ITEMS(arena, copy.attempts);
    FOR_EACH (attempt, copy.attempts) {
        COPY_ITEMS(arena, attempt->runs);
        COPY_ITEMS(arena, attempt->seats);
        COPY_ITEMS(arena, attempt->records);
    }
    return copy;
}

struct changes machine_step(struct arena *arena, const struct job_set *set,
                            const struct event *event)
{
    struct changes changes = { .set = copy_of(arena, set) };
    struct step step = { arena, event, &changes.set, &changes };
    struct attempt *named = job_set_attempt(step.set, event->attempt_id);

    switch (event->kind) {
    case EVENT_PLACE:
        add_attempt(&step, event->attempt);
        break;
    case EVENT_WAIT:
        set_wait_reason(&step);
        break;
    case EVENT_GIVE_UP:
        fail_free_jobs(&step);
        break;
    case EVENT_HAND_OVER:
        if (named && named->stage != STAGE_ENDED)
            named->handed_over = true;
        break;
    case EVENT_WITHDRAW:
        if (named && attempt_is_pending(named))
            withdraw_attempt(&step, named, WANT_WITHDRAW, event->reason);
        break;
    case EVENT_REPORT:
        merge_report(&step, event->report);
        break;
    case EVENT_RECORD:
        if (named && named->handed_over && records_add(arena, &named->records, event->record))
            bill_record(&step, named, event->record);
        break;
    case EVENT_CANCEL:
    case EVENT_ABANDON:
        cancel_jobs(&step);
        break;
    case EVENT_RECLAIM:
        if (named && named->stage != STAGE_ENDED)
            reclaim(&step, named, event->order);
        break;
    case EVENT_MARK_LOST:
        mark_jobs_lost(&step);
        break;
    case EVENT_REVIEW:
        break;
    }
    run_race(&step);
    return changes;
}
