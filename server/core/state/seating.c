/* Which attempt has each job's permit.
 *
 * A job gets a seat in seat_jobs() and leaves it in leave_seat(). It then ends; or it is free
 * again, if it never ran or is to be tried again. While it is seated, its state follows its
 * holder's stage.
 *
 * The second half of this file is the race. A permit is never taken from a holder directly, since
 * the holder could start at any time. The holder is withdrawn, and the rival gets the job only when
 * the agent reports that the holder's gate is closed. */
#include "berth/base/limits.h"
#include "berth/base/rule.h"
#include "core/state/step.h"

void end_job(struct step *step, struct job *job, enum job_state state, const char *reason)
{
    job->state = state;
    job->reason = reason;
    job->ended_at = step->event->now;
    if (state == JOB_CANCELLED && job->cancelled_by)
        job->reason = text_format(step->arena, "cancelled by %s", job->cancelled_by);
}

/* The seat's job, if it is unfinished and this attempt still has its permit; else NULL. */
static struct job *occupant(const struct step *step, const struct attempt *attempt,
                            const struct seat *seat)
{
    struct job *job = job_set_job(step->set, seat->job_id);

    return job && text_equal(job->permit, attempt->attempt_id)
                   && RULE("final-state-stays", !job_state_is_final(job->state))
               ? job
               : NULL;
}

void follow_attempt(struct step *step, const struct attempt *attempt)
{
    static const enum job_state states[] = { JOB_WAITING, JOB_QUEUED, JOB_RUNNING };

    FOR_EACH (seat, attempt->seats) {
        struct job *job = occupant(step, attempt, seat);

        if (!job)
            continue;
        job->state = states[attempt->stage];
        job->cluster = attempt->cluster;
        job->scheduler_id = attempt->scheduler_id;
        job->gpu_model = attempt->shape.gpus ? attempt->offer.gpu : NULL;
        job->allocation_id = attempt->allocation_id;
        if (!job->started_at && attempt->runs.count > 0)
            job->started_at = attempt->runs.items[0].started_ms;
        if (!job->cancelled_by)
            job->reason = attempt->reason || attempt->stage != STAGE_ASSIGNED
                              ? attempt->reason
                              : text_format(step->arena, "on its way to %s", attempt->cluster);
    }
}

void seat_jobs(struct step *step, struct attempt *attempt)
{
    int64_t seats = MIN(job_set_seatable(step->set), MAX(1, step->set->pack));

    FOR_EACH (job, step->set->jobs) {
        if ((int64_t)attempt->seats.count < seats && job_is_free(step->set, job)) {
            LIST_ADD(step->arena, attempt->seats, { job->id });
            job->permit = attempt->attempt_id;
        }
    }
    follow_attempt(step, attempt);
}

static void make_job_free(struct job *job, const char *reason)
{
    job->permit = NULL;
    job->state = JOB_WAITING;
    job->reason = reason;
    job->scheduler_id = NULL;
    if (!job->started_at) {
        job->cluster = job->gpu_model = NULL;
        job->allocation_id = 0;
    }
}

/* Frees the job for a retry or a resumption, if this ending and the job's policy call for one.
 * Returns whether it did. */
static bool try_again(struct step *step, struct job *job, const struct attempt *attempt,
                      const struct seat *seat, const struct ending *ending)
{
    const struct policy *policy = &step->set->policy;
    const char *folder = text_or(seat->folder, attempt->folder);
    bool failed = ending->outcome == OUTCOME_FAILED || ending->outcome == OUTCOME_LOST;

    bool was_cut_short = ending->outcome == OUTCOME_TIMEOUT
                         || (failed
                             && (text_equal(ending->cause, CAUSE_PREEMPTED)
                                 || text_equal(ending->cause, CAUSE_NODE_FAILURE)));
    bool is_requeued = failed && text_equal(ending->cause, CAUSE_REQUEUED);
    bool resumes = folder
                   && job->resumes < (is_requeued     ? LIMIT_TRIES
                                      : was_cut_short ? policy->resume
                                                      : 0);

    if (job->cancelled_by || (!resumes && !(failed && job->retries < policy->retry)))
        return false;
    if (resumes)
        job->resumes++;
    else
        RULE("retries-are-counted", job->retries++);
    if (text_equal(ending->cause, CAUSE_GPU_OOM) && attempt->shape.gpus > 0)
        job->outgrown_gb = MAX(job->outgrown_gb, attempt->offer.gpu_mem_gb);
    if (resumes && step->set->in_place) {
        job->pinned_cluster = attempt->cluster;
        job->pinned_folder = folder;
    }
    job->blocked |= job->resumes > 0;
    step->set->blocked |= job->blocked && !step->set->group_id;
    /* A try that ended quickly can still have pending rivals. They were placed without regard to
     * what the next try needs, such as a larger GPU or this try's files. */
    FOR_EACH (rival, step->set->attempts)
        if (!step->set->group_id && attempt_is_pending(rival))
            withdraw_attempt(step, rival, WANT_WITHDRAW,
                             text_format(step->arena, "the job started on %s", attempt->cluster));
    job->pooled = false;
    make_job_free(job, text_format(step->arena, "to be %s: %s", resumes ? "resumed" : "tried again",
                                   text_or(ending->reason, outcome_names[ending->outcome])));
    return true;
}

void leave_seat(struct step *step, const struct attempt *attempt, struct seat *seat,
                struct ending ending)
{
    static const enum job_state states[] = {
        [OUTCOME_SUCCEEDED] = JOB_SUCCEEDED, [OUTCOME_FAILED] = JOB_FAILED,
        [OUTCOME_TIMEOUT] = JOB_TIMEOUT,     [OUTCOME_CANCELLED] = JOB_CANCELLED,
        [OUTCOME_LOST] = JOB_LOST,           [OUTCOME_WITHDRAWN] = JOB_WAITING,
    };
    struct job *job = occupant(step, attempt, seat);

    if (seat->outcome != OUTCOME_NONE)
        return;
    seat->outcome = ending.outcome;
    seat->ended_ms = ending.at;
    seat->cause = ending.cause;
    if (!job)
        return;
    if (!outcome_never_ran(ending.outcome)) {
        job->peak_mem_mib = ending.summary.peak_mem_mib;
        job->cpu_efficiency = ending.summary.cpu_percent;
        if (try_again(step, job, attempt, seat, &ending))
            return;
        end_job(step, job, states[ending.outcome], text_or(ending.cause, ending.reason));
        job->detail = ending.cause ? text_or(ending.detail, ending.reason) : NULL;
        job->exit_code = ending.exit_code;
        job->ended_at = ending.at;
    } else if (job->cancelled_by) {
        end_job(step, job, JOB_CANCELLED, NULL);
    } else if (step->set->policy.interactive && job->state == JOB_QUEUED) {
        end_job(step, job, JOB_CANCELLED, "no shell was opened");
    } else {
        make_job_free(job, job->pooled ? NULL : ending.reason);
    }
}

/* The race. */

static bool is_rival(const struct attempt *attempt)
{
    return attempt_is_pending(attempt) && attempt->seats.count == 0;
}

/* The holder that should give its jobs to a rival, or NULL. The newest holder is chosen, since it
 * is likely to be furthest back in its queue. A holder that has reached its gate is about to start,
 * and is left alone. */
static struct attempt *holder_to_withdraw(const struct job_set *set)
{
    struct attempt *last = NULL;

    FOR_EACH (attempt, set->attempts)
        if (attempt_can_lose_permits(attempt) && attempt->want == WANT_RUN && !attempt->arrived)
            last = attempt;
    return last;
}

/* A rival at its gate occupies nodes, so it must not wait long. It gets free jobs if there are any.
 * Otherwise it waits while a holder is withdrawn for it, and if there is no such holder, the rival
 * itself is withdrawn. CLOSING counts the holders that are being withdrawn, and whose jobs no other
 * rival waits for. */
static void find_jobs_for(struct step *step, struct attempt *rival, int64_t *closing)
{
    struct job_set *set = step->set;
    struct attempt *holder = holder_to_withdraw(set);

    if (job_set_seatable(set) == 0 && *closing == 0 && holder) {
        withdraw_attempt(step, holder, WANT_WITHDRAW,
                         text_format(step->arena, "its turn came first on %s", rival->cluster));
        *closing += holder->stage != STAGE_ENDED;
    }
    if (job_set_seatable(set) > 0)
        seat_jobs(step, rival);
    else if (*closing > 0)
        --*closing;
    else
        withdraw_attempt(step, rival, WANT_WITHDRAW,
                         "its turn came, but there was nothing left to run");
}

/* How many older pending attempts the set has on the same offer, not counting exclusive ones. */
static int64_t attempts_ahead_of(const struct job_set *set, const struct attempt *rival)
{
    int64_t count = 0;

    FOR_EACH (other, set->attempts)
        count += other < rival && attempt_is_pending(other) && !other->exclusive
                 && other->agent_id == rival->agent_id
                 && text_equal(other->offer.name, rival->offer.name);
    return count;
}

static const char *why_not_needed(struct step *step)
{
    FOR_EACH (attempt, step->set->attempts) {
        if (step->set->group_id || attempt->seats.count == 0 || attempt->stage == STAGE_ENDED)
            continue;
        if (attempt->runs.count > 0)
            return text_format(step->arena, "the job started on %s", attempt->cluster);
        if (!attempt->online)
            return text_format(step->arena, "it could not win while the agent on %s is silent",
                               attempt->cluster);
    }
    return "it was no longer needed";
}

void run_race(struct step *step)
{
    struct job_set *set = step->set;
    int64_t closing = 0;

    FOR_EACH (attempt, set->attempts)
        closing += attempt_can_lose_permits(attempt) && attempt->want == WANT_WITHDRAW;
    FOR_EACH (attempt, set->attempts)
        if (is_rival(attempt) && attempt->arrived && !job_set_needs_reload(set))
            find_jobs_for(step, attempt, &closing);

    /* A free single job goes to a rival at once, so that it can start without the server's help. */
    FOR_EACH (attempt, set->attempts)
        if (!set->group_id && is_rival(attempt) && attempt->online && job_set_seatable(set) > 0)
            seat_jobs(step, attempt);

    int64_t demand = job_set_demand(set);

    if (set->has_more && !set->at_once)
        return;
    FOR_EACH (attempt, set->attempts)
        if (is_rival(attempt) && !attempt->arrived && !job_set_needs_reload(set)
            && attempts_ahead_of(set, attempt) >= demand)
            withdraw_attempt(step, attempt, WANT_WITHDRAW, why_not_needed(step));
}
