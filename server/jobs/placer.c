#include "jobs/placer.h"

#include "berth/base/crypto.h"
#include "berth/base/utf8.h"
#include "core/placement/data_sets.h"
#include "core/placement/racing.h"
#include "core/placement/rank.h"
#include "core/placement/reasons.h"
#include "core/state/blocked.h"
#include "jobs/apply.h"
#include "jobs/chain.h"
#include "jobs/lab.h"

#define MOST_EVENTS 200 /* of one job set at a time; a large group goes on in the next round */

/* Why the set's free jobs can have their data on no cluster, or NULL. An attempt that is under way
 * may have the data already and take those jobs, so they wait for it. */
static const char *why_without_data(struct arena *arena, const struct job_set *set)
{
    const char *problem = NULL;

    FOR_EACH (attempt, set->attempts)
        if (attempt_is_pending(attempt))
            return NULL;
    FOR_EACH (need, set->data)
        problem = text_or(problem, data_why_unusable(arena, need, false));
    return problem && job_set_seatable(set) > 0 ? problem : NULL;
}

int placer_place(struct tx *tx, struct lab *lab, struct reference what, struct error *err)
{
    struct event event = { EVENT_REVIEW };
    struct job_set set;

    if (store_job_set_of(tx, what, &set, err) < 0)
        return -1;
    bool has_no_pooled_task = set.group_id && set.jobs.count == 0 && set.attempts.count == 0;

    if (has_no_pooled_task && !job_set_is_blocked_by_restore(&set))
        return 0;
    if (blocked_event(tx->arena, &set, &event))
        return apply_event(tx, &set, event, err);
    const char *problem = NULL;
    int unblocked = set.blocked ? chain_advance(tx, &set, &problem, err) : 0;

    if (unblocked < 0 || (unblocked && store_job_set_of(tx, what, &set, err) < 0))
        return -1;
    /* At submission it was not known on which cluster the set's inputs or folder would be. So check
     * now that some offer can run it. */
    if (unblocked && !problem && (set.pinned_cluster || set.inputs.sources.count > 0)
        && !(set.jobs.count > 0 && set.jobs.items[0].started_at)
        && placement_check(tx->arena, placement_rank(tx->arena, lab, &set), err) < 0)
        problem = text_copy(tx->arena, err->text);
    problem = text_or(problem, why_without_data(tx->arena, &set));
    if (problem)
        event = (struct event){ EVENT_GIVE_UP, .reason = utf8_printable(tx->arena, problem) };
    for (int count = 0; count < MOST_EVENTS; count++) {
        if (apply_event(tx, &set, event, err) < 0)
            return -1;
        if (!placement_decide(tx->arena, lab, &set, random_hex(tx->arena, ATTEMPT_ID_LENGTH),
                              &event))
            return job_set_needs_reload(&set) ? pubsub_publish(tx, TOPIC_PLACEMENT, err) : 0;
    }
    return pubsub_publish(tx, TOPIC_PLACEMENT, err);
}

int placer_place_now(struct tx *tx, int64_t user_id, struct reference what, struct error *err)
{
    struct lab lab;

    if (lab_load(tx, user_id, &lab, err) < 0 || placer_place(tx, &lab, what, err) < 0)
        return -1;
    return pubsub_publish(tx, TOPIC_PLACEMENT, err);
}
