/* A script that sends itself again is the common way past a time limit, so a run that reached its
 * limit has not failed if it has a successor. The scheduler does not say who sent a job. A
 * successor is known by having the same name, and by when it was sent. */
#include "attempt/children_outcome.h"

#include <inttypes.h>
#include <stdlib.h>

#include "berth/base/clock.h"

int64_t children_unfinished(const struct known_children *children, int64_t seat)
{
    int64_t count = 0;

    FOR_EACH (child, children->list)
        count += (seat == NONE || child->seat == seat) && !job_state_is_final(child->job.state);
    return count;
}

/* A child whose dependency failed is ignored: it was meant for a case that did not occur, as with
 * afternotok. */
static bool counts(const struct known_child *child, const struct parent *parent)
{
    return child->seat == parent->seat && child->job.obstacle != OBSTACLE_DEPENDENCY;
}

/* Whether JOB was submitted before the parent's run ended. The scheduler gives times in whole
 * seconds, so this errs towards true. */
static bool was_sent_by(const struct direct_job *job, const struct parent *parent)
{
    return job->submitted_at <= parent->ended_ms;
}

/* If the parent sent several jobs with its own name, those are workers and not a successor. */
bool children_continue(const struct known_children *children, const struct parent *parent)
{
    int64_t same_named = 0, sent_by_it = 0;

    FOR_EACH (child, children->list) {
        if (counts(child, parent) && parent->name && text_equal(child->job.name, parent->name)) {
            same_named++;
            sent_by_it += was_sent_by(&child->job, parent);
        }
    }
    return parent->end.outcome == OUTCOME_TIMEOUT && same_named > 0 && sent_by_it <= 1;
}

/* Finds a successor of JOB among the children, and marks it in TAKEN: a child can continue only one
 * job. */
static bool take_successor(const struct known_children *children, const struct parent *parent,
                           const struct direct_job *job, bool *taken)
{
    for (size_t i = 0; i < children->list.count; i++) {
        const struct direct_job *next = &children->list.items[i].job;

        if (!taken[i] && counts(&children->list.items[i], parent)
            && text_equal(next->name, job->name) && !was_sent_by(next, parent)
            && next->submitted_at >= job->started_at
            && strtoll(next->id, NULL, 10) > strtoll(job->id, NULL, 10)) {
            taken[i] = true;
            return true;
        }
    }
    return false;
}

/* The earliest child that did not succeed. A lost child is returned only if no other has failed. */
static const struct direct_job *first_failure(struct arena *arena,
                                              const struct known_children *children,
                                              const struct parent *parent)
{
    bool *taken = arena_alloc(arena, children->list.count + 1);
    const struct direct_job *failure = NULL, *lost = NULL;

    FOR_EACH (child, children->list) {
        const struct direct_job *job = &child->job;

        if (!counts(child, parent) || job->state == JOB_SUCCEEDED
            || (job->state == JOB_TIMEOUT && take_successor(children, parent, job, taken)))
            continue;
        if (job->state == JOB_LOST)
            lost = lost ? lost : job;
        else if (!failure || job->submitted_at < failure->submitted_at)
            failure = job;
    }
    return failure ? failure : lost;
}

static const char *describe_end(struct arena *arena, const struct direct_job *job)
{
    if (job->obstacle == OBSTACLE_REQUEST)
        return "was cancelled, since the scheduler would never start it";
    if (job->state == JOB_CANCELLED)
        return "was cancelled on the cluster";
    if (job->state == JOB_TIMEOUT)
        return "reached its time limit";
    if (job->state == JOB_LOST)
        return "is gone, and the scheduler cannot say how it ended";
    return job->exit_code == NONE
               ? "failed"
               : text_format(arena, "failed with exit status %" PRId64, job->exit_code);
}

struct own_end children_outcome(struct arena *arena, const struct known_children *children,
                                const struct parent *parent)
{
    bool continued = children_continue(children, parent);

    if (parent->end.outcome != OUTCOME_SUCCEEDED && !continued)
        return parent->end;
    const struct direct_job *job = first_failure(arena, children, parent);

    if (!job && continued)
        return (struct own_end){ OUTCOME_SUCCEEDED,
                                 "reached its time limit, and went on in a job that it sent",
                                 .exit_code = 0 };
    if (!job)
        return parent->end;
    if (parent->is_cancelled)
        return (struct own_end){ OUTCOME_CANCELLED, .exit_code = NONE };
    return (struct own_end){ job->state == JOB_LOST ? OUTCOME_LOST : OUTCOME_FAILED,
                             text_format(arena, "job %s (%s), which it sent, %s", job->id,
                                         text_or(job->name, "no name"), describe_end(arena, job)),
                             .exit_code = NONE };
}
