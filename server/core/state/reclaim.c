/* Gives permits back to attempts that a restored database had forgotten.
 *
 * Agents replay their journals in any order. Several attempts may have had the permit for the same
 * try of a job, but only one of them can have run, and only that attempt is reclaimed. So the
 * permit belongs to the attempt of the latest try. Attempts of earlier tries keep only their seats,
 * which tie their logs and charges to the job. */
#include "core/state/step.h"

static int64_t tries_of(const struct job *job)
{
    return job->retries + job->resumes;
}

/* Rebuilds the job's counts of retries and resumptions. An order has only the sum of the two, and
 * says whether its own try is a resumption. It says so by `resumed`; an order from an older release
 * says so by having a pinned folder. */
static void count_tries(const struct job_set *set, struct job *job, const struct attempt *attempt,
                        const struct order *order)
{
    int64_t more = order->tries - tries_of(job);
    int64_t resumes = order->pinned_folder || order->resumed
                          ? MIN(more, MAX(0, set->policy.resume - job->resumes))
                          : 0;

    job->resumes += resumes;
    job->retries += more - resumes;
    job->blocked |= resumes > 0;
    if (order->pinned_folder && set->in_place) {
        job->pinned_cluster = attempt->cluster;
        job->pinned_folder = order->pinned_folder;
    }
}

/* Returns whether ATTEMPT may have the job's permit, and withdraws a holder that is in the way.
 * Another attempt of the same try is the holder if the backup is from before the permit moved, or
 * if an admin let the job be placed again without waiting for this agent. */
static bool can_take_permit(struct step *step, struct job *job, const struct attempt *attempt,
                            int64_t tries)
{
    struct attempt *holder = job_set_attempt(step->set, job->permit);

    if (job_state_is_final(job->state) || tries < tries_of(job))
        return false;
    if (!job->permit || tries > tries_of(job))
        return true;
    if (!holder || holder == attempt || holder->runs.count > 0)
        return false;
    withdraw_attempt(step, holder, WANT_WITHDRAW,
                     text_format(step->arena, "the job had gone to %s", attempt->cluster));
    return !job_state_is_final(job->state);
}

void reclaim(struct step *step, struct attempt *attempt, const struct order *order)
{
    bool is_wanted = false;

    FOR_EACH (seat, attempt->seats) {
        struct job *job = job_set_job(step->set, seat->job_id);

        seat->stop |= job && job->cancelled_by;
        is_wanted |= !seat->stop;
        if (!job || !can_take_permit(step, job, attempt, order->tries))
            continue;
        count_tries(step->set, job, attempt, order);
        job->permit = attempt->attempt_id;
        job->pooled = step->set->group_id != 0;
    }
    if (!is_wanted)
        attempt->want = WANT_STOP;
    if (!attempt->held)
        bill_hold(step, attempt);
    follow_attempt(step, attempt);
}
