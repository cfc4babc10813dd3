#include "jobs/apply.h"

#include "berth/base/clock.h"
#include "core/text/advice.h"
#include "db/pubsub.h"
#include "jobs/lab.h"
#include "store/agents.h"
#include "store/fetches.h"
#include "store/jobs.h"
#include "store/ledger.h"
#include "store/retention.h"

/* Its files come back once the job in a seat has ended for good. */
static int write_seat(struct tx *tx, const struct job_set *set, const struct attempt *attempt,
                      const struct seat *before, const struct seat *after, struct error *err)
{
    const struct job *job = job_set_job(set, after->job_id);
    bool has_left = after->outcome != before->outcome;
    bool has_files = has_left && attempt->runs.count > 0 && job && job_state_is_final(job->state);
    int64_t fetch;

    if (store_seat_save(tx, attempt, after, err) < 0
        || (has_files
            && store_fetch_add(tx, attempt->attempt_id, after - attempt->seats.items,
                               (struct texts){ 0 }, &fetch, err)
                   < 0))
        return -1;
    return has_files || before->job_id != after->job_id || before->stop != after->stop;
}

/* BEFORE is all zeros for a new attempt. */
static int write_attempt(struct tx *tx, const struct job_set *set, const struct attempt *before,
                         const struct attempt *after, struct error *err)
{
    bool new_orders = !before->attempt_id || before->want != after->want
                      || (after->stage == STAGE_ENDED && before->stage != STAGE_ENDED);
    bool affects_placement =
        before->attempt_id
        && (before->held > after->held || before->charged > after->charged
            || before->stage < after->stage || before->seats.count != after->seats.count
            || !text_equal(before->reason, after->reason));

    if (store_attempt_save(tx, set, after, err) < 0)
        return -1;
    for (size_t i = 0; i < after->seats.count; i++) {
        const struct seat *old =
            i < before->seats.count ? &before->seats.items[i] : &(struct seat){ 0 };
        int is_new = record_equal(&seat_schema, old, &after->seats.items[i])
                         ? 0
                         : write_seat(tx, set, after, old, &after->seats.items[i], err);

        if (is_new < 0)
            return -1;
        new_orders |= is_new;
    }
    if (new_orders && store_orders_changed(tx, after->agent_id, err) < 0)
        return -1;
    return affects_placement ? pubsub_publish(tx, TOPIC_PLACEMENT, err) : 0;
}

/* Others may have waited for it: in a chain, or for their turn in its group. */
static int after_the_end(struct tx *tx, int64_t job_id, int64_t group_id, struct error *err)
{
    if (store_secrets_erase(tx, job_id, err) < 0
        || (group_id && pubsub_publish(tx, topic_of_group(tx->arena, group_id), err) < 0))
        return -1;
    return pubsub_publish(tx, TOPIC_PLACEMENT, err);
}

/* Advice depends on what the lab offers, which the state machine does not know. */
static int advise(struct tx *tx, struct job_set *set, struct error *err)
{
    struct lab lab = { 0 };

    FOR_EACH (job, set->jobs) {
        const struct attempt *attempt = job_set_attempt(set, job->permit);

        if (!attempt || job->advice || !cause_in_words(job->reason))
            continue;
        if (!lab.now && lab_load(tx, set->user_id, &lab, err) < 0)
            return -1;
        job->advice = advice_for(tx->arena, &lab, set, job, attempt);
    }
    return 0;
}

static int write_jobs(struct tx *tx, const struct job_set *before, const struct changes *changes,
                      struct error *err)
{
    const struct job_set *set = &changes->set;
    const struct job *ended = NULL;

    for (size_t i = 0; i < set->jobs.count; i++) {
        const struct job *old = &before->jobs.items[i], *job = &set->jobs.items[i];

        if (record_equal(&job_schema, old, job))
            continue;
        if (store_job_save(tx, job, err) < 0
            || pubsub_publish(tx, topic_of_job(tx->arena, job->id), err) < 0
            || (job->ended_at && !old->ended_at && store_job_files_touch(tx, job->id, err) < 0)
            || ((old->pooled != job->pooled || old->blocked != job->blocked)
                && pubsub_publish(tx, TOPIC_PLACEMENT, err) < 0))
            return -1;
        ended = job->ended_at ? job : ended;
    }
    if (changes->rest.ended_at
        && (store_free_tasks_end(tx, set->group_id, &changes->rest, err) < 0
            || store_job_files_touch(tx, set->job_id, err) < 0
            || after_the_end(tx, set->job_id, set->group_id, err) < 0))
        return -1;
    if (!text_equal(before->reason, set->reason) && store_group_reason_save(tx, set, err) < 0)
        return -1;
    return ended ? after_the_end(tx, ended->id, ended->group_id, err) : 0;
}

int apply_event(struct tx *tx, struct job_set *set, struct event event, struct error *err)
{
    event.now = clock_now();
    struct changes changes = machine_step(tx->arena, set, &event);

    for (size_t i = 0; i < changes.set.attempts.count; i++) {
        const struct attempt *after = &changes.set.attempts.items[i];
        const struct attempt *before =
            i < set->attempts.count ? &set->attempts.items[i] : &(struct attempt){ 0 };

        if (!record_equal(&attempt_schema, before, after)
            && write_attempt(tx, &changes.set, before, after, err) < 0)
            return -1;
    }
    FOR_EACH (entry, changes.entries)
        if (store_entry_add(tx, entry, err) < 0)
            return -1;
    FOR_EACH (use, changes.uses)
        if (store_use_add(tx, use, err) < 0
            || pubsub_publish(tx, topic_of_job(tx->arena, use->job_id), err) < 0)
            return -1;
    if ((event.kind != EVENT_RECORD && advise(tx, &changes.set, err) < 0)
        || write_jobs(tx, set, &changes, err) < 0)
        return -1;
    *set = changes.set;
    return 0;
}

int apply_cancel(struct tx *tx, struct reference what, struct event event, struct error *err)
{
    struct references others;
    struct job_set set;

    event.job_id = what.job;
    if (what.job)
        return store_job_set_of_job(tx, what.job, &set, err) < 0
                   ? -1
                   : apply_event(tx, &set, event, err);
    if (store_job_set_of_group(tx, what.group, true, &set, err) < 0
        || apply_event(tx, &set, event, err) < 0
        || store_job_sets_unpooled(tx, what.group, &others, err) < 0)
        return -1;
    FOR_EACH (other, others)
        if (apply_cancel(tx, *other, event, err) < 0)
            return -1;
    return 0;
}

int apply_withdrawal(struct tx *tx, struct reference what, const char *reason, struct error *err)
{
    struct references others = { 0 };
    struct job_set set;

    if ((what.job ? store_job_set_of_job(tx, what.job, &set, err)
                  : store_job_set_of_group(tx, what.group, false, &set, err))
            < 0
        || (what.group && store_job_sets_unpooled(tx, what.group, &others, err) < 0))
        return -1;
    for (size_t i = 0; i < set.attempts.count; i++) {
        struct event event = { EVENT_WITHDRAW, .attempt_id = set.attempts.items[i].attempt_id,
                               .reason = reason };

        if (attempt_is_pending(&set.attempts.items[i]) && apply_event(tx, &set, event, err) < 0)
            return -1;
    }
    FOR_EACH (other, others)
        if (apply_withdrawal(tx, *other, reason, err) < 0)
            return -1;
    return 0;
}
