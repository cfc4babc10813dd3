#include "core/machine.h"

#include "berth/clock.h"
#include "core/pricing.h"

struct step {
    struct arena *arena;
    const struct event *event;
    struct job *job;
    struct changes *changes;
};

static void book(struct step *step, const struct attempt *attempt, enum entry_kind kind,
                 int64_t amount)
{
    if (attempt->allocation_id && amount != 0)
        LIST_ADD(step->arena, step->changes->entries,
                 { kind, attempt->allocation_id, amount, step->job->user_id, step->job->id,
                   attempt->token });
}

static void release(struct step *step, struct attempt *attempt)
{
    book(step, attempt, ENTRY_RELEASE, attempt->held);
    attempt->held = 0;
}

/* Charges what the ended runs cost, less what was charged before. */
static void settle(struct step *step, struct attempt *attempt)
{
    attempt->used_ms = 0;
    FOR_EACH (run, attempt->runs)
        if (run->ended_ms)
            attempt->used_ms += run->ended_ms - run->started_ms;
    int64_t due = price_of_time(attempt->hourly_price, attempt->used_ms);

    book(step, attempt, ENTRY_CHARGE, due - attempt->charged);
    attempt->charged = due;
}

static void end_job(struct step *step, enum job_state state, const char *reason)
{
    struct job *job = step->job;

    job->state = state;
    job->reason = reason;
    job->ended_at = step->event->now;
    if (state == JOB_CANCELLED && job->cancelled_by)
        job->reason = text_format(step->arena, "cancelled by %s", job->cancelled_by);
}

/* Whether the job's state follows this attempt's. */
static bool leads(const struct job *job, const struct attempt *attempt)
{
    return text_equal(job->permit, attempt->token) && !job_state_is_final(job->state);
}

static void end_attempt(struct step *step, struct attempt *attempt, enum outcome outcome)
{
    static const enum job_state states[] = {
        [OUTCOME_SUCCEEDED] = JOB_SUCCEEDED, [OUTCOME_FAILED] = JOB_FAILED,
        [OUTCOME_TIMEOUT] = JOB_TIMEOUT,     [OUTCOME_CANCELLED] = JOB_CANCELLED,
        [OUTCOME_LOST] = JOB_LOST,           [OUTCOME_WITHDRAWN] = JOB_WAITING,
    };
    struct job *job = step->job;

    /* An agent that lost its gate can believe that nothing ran. We know better. */
    if (outcome_never_ran(outcome) && attempt->runs.count > 0)
        outcome = OUTCOME_LOST;
    FOR_EACH (run, attempt->runs)
        if (!run->ended_ms)
            run->ended_ms =
                MAX(run->started_ms,
                    MIN(step->event->now, run->started_ms + attempt->shape.time_s * SECOND_MS));
    attempt->stage = STAGE_ENDED;
    attempt->outcome = outcome;
    attempt->ended_at = step->event->now;
    settle(step, attempt);
    release(step, attempt);

    if (!leads(job, attempt))
        return;
    if (!outcome_never_ran(outcome)) {
        end_job(step, states[outcome], attempt->reason);
        if (attempt->runs.count > 0)
            job->ended_at = LIST_LAST(attempt->runs)->ended_ms;
    } else if (job->cancelled_by) {
        end_job(step, JOB_CANCELLED, NULL);
    } else {
        job->permit = NULL;
        job->state = JOB_WAITING;
        job->reason = attempt->reason;
    }
}

static void place(struct step *step)
{
    struct job *job = step->job;

    LIST_ADD(step->arena, job->attempts, *step->event->attempt);
    struct attempt *attempt = LIST_LAST(job->attempts);

    attempt->created_at = step->event->now;
    attempt->held = price_of_time(attempt->hourly_price, attempt->shape.time_s * SECOND_MS);
    book(step, attempt, ENTRY_HOLD, attempt->held);
    job->permit = attempt->token;
    job->reason = text_format(step->arena, "on its way to %s", attempt->cluster);
}

/* Asks the agent to end an attempt. If the agent has never heard of it, there is no need. */
static void call_back(struct step *step, struct attempt *attempt, enum want want)
{
    attempt->want = MAX(attempt->want, want);
    if (!attempt->handed_over)
        end_attempt(step, attempt, OUTCOME_WITHDRAWN);
}

static void withdraw(struct step *step, struct attempt *holder)
{
    if (holder->runs.count == 0 && holder->want == WANT_RUN) {
        holder->reason = step->event->reason;
        call_back(step, holder, WANT_WITHDRAW);
    }
}

static void cancel(struct step *step, struct attempt *holder)
{
    struct job *job = step->job;

    job->cancelled_by = text_or(job->cancelled_by, step->event->user);
    job->reason = text_format(step->arena, "being cancelled by %s", job->cancelled_by);
    if (holder)
        call_back(step, holder, WANT_STOP);
    else
        end_job(step, JOB_CANCELLED, NULL);
}

/* The attempt stays open: should its agent return, it is stopped and its real time is charged. */
static void abandon(struct step *step, struct attempt *holder)
{
    cancel(step, holder);
    if (!holder || job_state_is_final(step->job->state))
        return;
    release(step, holder);
    end_job(step, JOB_LOST,
            text_format(step->arena, "given up by %s while the agent on %s was silent",
                        step->event->user, holder->cluster));
}

/* Whether a report knows less than we do, as one that was overtaken does. */
static bool is_outdated(const struct attempt *attempt, const struct report *report)
{
    size_t known = attempt->runs.count;

    if (report->runs.count != known)
        return report->runs.count < known;
    if (known == 0)
        return report->stage < attempt->stage;
    return LIST_LAST(attempt->runs)->ended_ms && !LIST_LAST(report->runs)->ended_ms;
}

/* A run's start is moved to our clock once. Its length is the cluster's own figure. */
static void merge_runs(struct step *step, struct attempt *attempt, struct runs reported)
{
    for (size_t i = 0; i < reported.count; i++) {
        const struct run *news = &reported.items[i];

        if (i == attempt->runs.count)
            LIST_ADD(
                step->arena, attempt->runs,
                { news->number, news->node, MAX(1, news->started_ms + step->event->skew_ms), 0 });
        struct run *run = &attempt->runs.items[i];

        run->node = text_or(run->node, news->node);
        if (news->ended_ms && !run->ended_ms)
            run->ended_ms = run->started_ms + (news->ended_ms - news->started_ms);
    }
}

static void observe(struct step *step, const struct report *report)
{
    static const enum job_state states[] = { JOB_WAITING, JOB_QUEUED, JOB_RUNNING };
    struct job *job = step->job;
    struct attempt *attempt = job_attempt(job, report->token);

    if (!attempt || !attempt->handed_over || attempt->stage == STAGE_ENDED
        || (report->stage != STAGE_ENDED && is_outdated(attempt, report)))
        return;
    attempt->scheduler_id = text_or(report->scheduler_id, attempt->scheduler_id);
    attempt->folder = text_or(report->folder, attempt->folder);
    if (attempt->want != WANT_WITHDRAW || report->runs.count > 0) /* else it says why we asked */
        attempt->reason = report->reason;
    merge_runs(step, attempt, report->runs);

    if (leads(job, attempt)) {
        job->started_at = attempt->runs.count > 0 ? attempt->runs.items[0].started_ms : 0;
        job->exit_code = report->stage == STAGE_ENDED ? report->exit_code : NONE;
    }
    if (report->stage == STAGE_ENDED) {
        end_attempt(step, attempt, report->outcome);
        return;
    }
    attempt->stage = report->stage;
    settle(step, attempt);
    if (leads(job, attempt)) {
        job->state = states[report->stage];
        job->reason = job->cancelled_by ? job->reason : attempt->reason;
    }
}

static struct job copy_of(struct arena *arena, const struct job *job)
{
    struct job copy = *job;

    copy.attempts = (__typeof__(copy.attempts)){ 0 };
    FOR_EACH (attempt, job->attempts) {
        LIST_ADD(arena, copy.attempts, *attempt);
        LIST_LAST(copy.attempts)->runs = (struct runs){ 0 };
        FOR_EACH (run, attempt->runs)
            LIST_ADD(arena, LIST_LAST(copy.attempts)->runs, *run);
    }
    return copy;
}

struct changes machine_step(struct arena *arena, const struct job *before,
                            const struct event *event)
{
    struct changes changes = { .job = copy_of(arena, before) };
    struct job *job = &changes.job;
    struct step step = { arena, event, job, &changes };
    struct attempt *holder = job_attempt(job, job->permit);
    bool open = !job_state_is_final(job->state), unplaced = open && !holder;

    switch (event->kind) {
    case EVENT_PLACE:
        if (unplaced && !job_attempt(job, event->attempt->token))
            place(&step);
        break;
    case EVENT_HOLD_BACK:
        if (unplaced)
            job->reason = event->reason;
        break;
    case EVENT_GIVE_UP:
        if (unplaced)
            end_job(&step, JOB_FAILED, event->reason);
        break;
    case EVENT_HAND_OVER:
        if (open && holder && text_equal(holder->token, event->token))
            holder->handed_over = true;
        break;
    case EVENT_WITHDRAW:
        if (open && holder)
            withdraw(&step, holder);
        break;
    case EVENT_REPORT:
        observe(&step, event->report);
        break;
    case EVENT_CANCEL:
        if (open)
            cancel(&step, holder);
        break;
    case EVENT_ABANDON:
        if (open)
            abandon(&step, holder);
        break;
    }
    return changes;
}
