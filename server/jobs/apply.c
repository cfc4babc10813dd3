/* apply_event() runs the state machine, and compares the job set before and after. It writes only
 * the attempts, seats and jobs that differ, and the new ledger entries. From those differences it
 * also publishes to whoever must act: an agent whose orders changed, a client that follows a job,
 * and the placement loop.
 *
 * The other functions make the changes for which the state machine has no event. Where such a
 * change affects attempts, it goes through apply_event() too. */
#include "jobs/apply.h"

#include <inttypes.h>

#include "berth/base/clock.h"
#include "core/text/advice.h"
#include "db/pubsub.h"
#include "jobs/lab.h"
#include "store/direct.h"
#include "store/fetches.h"
#include "store/inputs.h"
#include "store/job_writes.h"
#include "store/ledger.h"
#include "store/orders.h"
#include "store/recovery_writes.h"
#include "store/retention.h"
#include "store/spec_writes.h"

/* Returns 1 if the agent's orders have changed. If the job has just left the seat, and has run and
 * reached a final state, this also asks the agent to send back the job's files. */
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
                      || before->handed_over != after->handed_over
                      || (before->stage == STAGE_ASSIGNED) != (after->stage == STAGE_ASSIGNED)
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
    if (new_orders && store_order_changed(tx, after->agent_id, after->attempt_id, err) < 0)
        return -1;
    return affects_placement ? pubsub_publish(tx, TOPIC_PLACEMENT, err) : 0;
}

/* Erases an ended job's secrets, and wakes placement: other jobs may depend on this job, or wait
 * for its group to have fewer tasks running. */
static int after_job_ended(struct tx *tx, int64_t job_id, int64_t group_id, struct error *err)
{
    if (store_secrets_erase(tx, job_id, err) < 0
        || (group_id && pubsub_publish(tx, topic_of_group(tx->arena, group_id), err) < 0))
        return -1;
    return pubsub_publish(tx, TOPIC_PLACEMENT, err);
}

/* Adds advice to the jobs that failed with a known cause. Advice depends on the lab's offers, which
 * the state machine does not know. */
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
            || after_job_ended(tx, set->job_id, set->group_id, err) < 0))
        return -1;
    if (!text_equal(before->reason, set->reason) && store_group_reason_save(tx, set, err) < 0)
        return -1;
    return ended ? after_job_ended(tx, ended->id, ended->group_id, err) : 0;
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

/* Takes all of a job's or group's attempts that have not started out of their queues. */
static int withdraw_all(struct tx *tx, struct reference what, const char *reason, struct error *err)
{
    struct references others = { 0 };
    struct job_set set;

    if (store_job_set_of(tx, what, &set, err) < 0
        || (what.group && store_job_sets_unpooled(tx, what.group, &others, err) < 0))
        return -1;
    for (size_t i = 0; i < set.attempts.count; i++) {
        struct event event = { EVENT_WITHDRAW, .attempt_id = set.attempts.items[i].attempt_id,
                               .reason = reason };

        if (attempt_is_pending(&set.attempts.items[i]) && apply_event(tx, &set, event, err) < 0)
            return -1;
    }
    FOR_EACH (other, others)
        if (withdraw_all(tx, *other, reason, err) < 0)
            return -1;
    return 0;
}

int apply_hold(struct tx *tx, struct reference what, bool held, struct error *err)
{
    if (store_hold(tx, what, held, err) < 0)
        return -1;
    return held ? withdraw_all(tx, what, "its job was held", err) : 0;
}

int apply_idleness(struct tx *tx, struct run_key key, int64_t idle_s, struct error *err)
{
    return store_idleness_put(tx, key, idle_s, err);
}

/* Jobs that come after other jobs. */

int apply_task_links(struct tx *tx, int64_t job_id, const struct policy *own, int64_t awaits,
                     struct error *err)
{
    const char *reason = awaits ? text_format(tx->arena, "comes after job %" PRId64, awaits) : NULL;

    return store_task_unpool(tx, job_id, own, awaits, reason, err);
}

int apply_input_listing(struct tx *tx, const struct job_set *set, bool in_place, struct error *err)
{
    int is_due = store_input_listing_begin(tx, set, err);

    return is_due > 0 ? store_inputs_ask(tx, set, in_place, err) : is_due;
}

int apply_unblock(struct tx *tx, const struct job_set *set, const char *cluster,
                  const char *pinned_folder, bool in_place, struct error *err)
{
    int has_code =
        set->policy.from && !in_place ? store_snapshot_inherit(tx, set, set->policy.from, err) : 1;

    if (has_code < 0 || store_job_set_unblock(tx, set, cluster, pinned_folder, in_place, err) < 0)
        return -1;
    return has_code > 0;
}

/* Direct jobs. */

int apply_direct_run(struct tx *tx, const char *cluster, const struct direct_record *before,
                     struct direct_record *record, struct direct_charges due, int64_t skew_ms,
                     struct error *err)
{
    struct direct_records runs;

    if ((!record->job_id && store_direct_job_add(tx, cluster, record, err) < 0)
        || store_direct_save(tx, cluster, record, err) < 0)
        return -1;
    FOR_EACH (charge, due)
        if (store_direct_charge(tx, cluster, record, charge, err) < 0)
            return -1;
    if (due.count == 0 && !direct_job_changes(before, record))
        return 0;
    if (store_direct_runs(tx, record->job_id, &runs, err) < 0)
        return -1;
    struct direct_job_state job = direct_job_state(runs, skew_ms);

    if (store_direct_job_save(tx, record->job_id, &job, record->allocation_id, err) < 0)
        return -1;
    return pubsub_publish(tx, topic_of_job(tx->arena, record->job_id), err);
}

int apply_direct_owner(struct tx *tx, int64_t job_id, int64_t user_id, struct error *err)
{
    return store_direct_job_give(tx, job_id, user_id, err);
}

/* A job's spec and files. */

int apply_new_spec(struct tx *tx, const struct job_status *status, const struct series *series,
                   struct submitted with, bool relinks, struct error *err)
{
    struct reference what = { status->group_id ? 0 : status->lead_id, status->group_id };
    const struct spec *spec = series->spec;

    if (withdraw_all(tx, what, "its job was updated", err) < 0
        || store_spec_replace(tx, status, series, with, err) < 0
        || (spec->private && store_followers_hide(tx, status, err) < 0))
        return -1;
    return relinks ? store_follows_clear(tx, status->lead_id, status->group_id,
                                         policy_waits(&spec->policy), err)
                   : 0;
}

int apply_purge(struct tx *tx, struct reference what, struct error *err)
{
    struct chosen_jobs jobs = { text_format(tx->arena, "{%" PRId64 "}", what.job), what.group };
    struct stored_files files;

    if (store_files_lock(tx, jobs, true, &files, err) < 0 || store_files_forget(tx, jobs, err) < 0
        || store_jobs_erase(tx, jobs, err) < 0)
        return -1;
    return store_files_delete_unused(tx, &files, err);
}

int apply_files_delete(struct tx *tx, struct texts job_ids, struct error *err)
{
    struct chosen_jobs jobs = { db_array(tx->arena, job_ids) };
    struct stored_files files;

    if (store_files_lock(tx, jobs, false, &files, err) < 0 || store_files_forget(tx, jobs, err) < 0)
        return -1;
    return store_files_delete_unused(tx, &files, err);
}

int apply_expiry(struct tx *tx, int64_t files_s, int64_t logs_s, struct error *err)
{
    struct texts blobs;

    if (store_blobs_expire(tx, files_s, logs_s, &blobs, err) < 0
        || store_logs_mark_deleted(tx, blobs, err) < 0)
        return -1;
    int others = store_expire(tx, files_s, err);

    return others < 0 ? -1 : others + (int)blobs.count;
}

/* After a restore. */

/* A holder that was handed over is not withdrawn. It may go on, since it loses its permits only
 * once its gate is closed. */
int apply_restore(struct tx *tx, int64_t backup_ms, struct error *err)
{
    struct texts attempt_ids;

    if (store_epoch_begin(tx, backup_ms, err) < 0 || store_request_classes_renew(tx, err) < 0
        || store_attempts_awaiting_server(tx, &attempt_ids, err) < 0)
        return -1;
    FOR_EACH (attempt_id, attempt_ids) {
        struct event event = { EVENT_WITHDRAW, .attempt_id = *attempt_id,
                               .reason = "the server was restored" };
        struct job_set set;

        if (store_job_set_of_attempt(tx, *attempt_id, &set, err) < 0
            || apply_event(tx, &set, event, err) < 0)
            return -1;
    }
    return 0;
}

int apply_recovered_jobs(struct tx *tx, const struct caller *agent, const struct order *order,
                         struct error *err)
{
    return store_jobs_recover(tx, agent, order, err);
}

static int add_seats(struct tx *tx, const struct order *order, struct error *err)
{
    struct attempt attempt = { order->attempt_id };

    FOR_EACH (seat, order->seats) {
        LIST_ADD(tx->arena, attempt.seats, { seat->job_id });
        if (store_seat_save(tx, &attempt, LIST_LAST(attempt.seats), err) < 0)
            return -1;
    }
    return 0;
}

/* If the job's script was lost with the restore, the attempt is marked as submitted: its agent can
 * still follow it, but could not stage it again. */
int apply_recovered_attempt(struct tx *tx, const struct order *order, const char *cluster,
                            const struct attempt *new_row, struct error *err)
{
    struct event event = { EVENT_RECLAIM, .attempt_id = order->attempt_id, .order = order };
    struct job_set set = { .job_id = order->job_id, .group_id = order->pack ? order->group : 0 };
    int has_no_script = store_job_is_recovered(tx, order->job_id, err);

    if (has_no_script < 0 || (new_row && store_attempt_save(tx, &set, new_row, err) < 0)
        || add_seats(tx, order, err) < 0
        || ((has_no_script || order->submitted)
            && store_attempt_submitted(tx, order->attempt_id, err) < 0)
        || store_jobs_unblock(tx, order, cluster, err) < 0
        || store_job_set_of_attempt(tx, order->attempt_id, &set, err) < 0)
        return -1;
    return apply_event(tx, &set, event, err);
}

int apply_recovered_submission(struct tx *tx, const char *attempt_id, struct error *err)
{
    return store_attempt_submitted(tx, attempt_id, err);
}
