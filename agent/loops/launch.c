/* The launch loops: stage and submit the ordered attempts, one at a time. Attempts with large files
 * have a loop of their own, so that they do not delay the others. The loop for the other attempts
 * also cancels jobs.
 *
 * The scheduler is called at most once for an attempt. The gate and a record of the intent are
 * written first. If either is found later without a result, the attempt is marked as unsure and is
 * not submitted again; the watch loop then finds out whether the job exists. */
#include <inttypes.h>

#include "attempt/data_paths.h"
#include "attempt/gate.h"
#include "attempt/stage.h"
#include "attempt/submission.h"
#include "berth/base/clock.h"
#include "berth/base/rule.h"
#include "berth/batch/render.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "environment/builds.h"
#include "loops/order_notes.h"

/* Attempts that wait for a build are staged again at least this often. */
#define RESTAGE_MS (60 * SECOND_MS)

/* What need not be looked up on the disk again. */
struct launch_note {
    bool has_record; /* of a submission that is over, and that the server knows of */
    bool is_staged;  /* no folder is left to build, unless the order changes */
};

struct launch_state {
    struct order_notes notes;
    int64_t lost_records;  /* that counter, when the notes were last cleared */
    int64_t last_receiver; /* the job whose transfer had the last slice of time */

    /* The attempts that wait for a build. They are left alone until a build has changed. */
    struct texts waiting;
    int64_t build_changes, restage_at;
};

static int record(const struct worker *worker, struct arena *arena, const struct order *order,
                  struct submission *submission, enum phase phase, const char *reason,
                  struct error *err)
{
    submission->phase = phase;
    submission->reason = text_copy(arena, reason);
    if (reason)
        log_job(LOG_WARNING, order->job_id, "%s", reason);
    if (submission_save(arena, worker->agent, order->attempt_id, submission, err) < 0)
        return -1;
    if (phase != PHASE_INTENDED)
        shared_state_add(worker->shared, SET_LAUNCHED, order->attempt_id);
    return 0;
}

/* Gives up an attempt without calling the scheduler. The gate is closed anyway, in case a second
 * copy of the agent wakes from a freeze and submits the attempt. Closing may fail, as when the disk
 * is the reason for giving up. */
static int leave_unsent(const struct worker *worker, struct arena *arena, const struct order *order,
                        struct submission *submission, const char *reason, struct error *err)
{
    struct error ignored;

    if (gate_make(arena, submission->gate, &ignored) == 0)
        gate_close(arena, submission->gate, &(struct gate){ 0 }, &ignored);
    return record(worker, arena, order, submission, PHASE_UNSENT, reason, err);
}

/* Gives up an attempt whose folder could not be built. The scheduler may have its job, but that job
 * has never had a permit, so it cannot have run. */
static int take_back(const struct worker *worker, struct arena *arena, const struct order *order,
                     struct submission *submission, const char *reason, struct error *err)
{
    struct error ignored; /* the cancel below is asked for even without the stop mark */

    gate_mark_stop(arena, submission->gate, &ignored);
    shared_state_add(worker->shared, SET_TO_CANCEL, text_or(submission->tag, order->attempt_id));
    return leave_unsent(worker, arena, order, submission, reason, err);
}

void report_progress(const struct worker *worker, struct arena *arena, struct texts attempt_ids,
                     const char *progress)
{
    const struct orders *orders = shared_state_read(worker->shared, SHARED_ORDERS, arena);
    struct reports message = { clock_now(), .epoch = orders ? orders->epoch_info.epoch : 0 };
    struct error ignored; /* the next step reports again */

    FOR_EACH (attempt_id, attempt_ids)
        LIST_ADD(arena, message.reports,
                 { *attempt_id, .reason = progress, .exit_code = NONE, .cause = WAITS_AS_UNREADY });
    client_call(worker->client, arena,
                &(struct call){ "POST", "/v1/agent/reports",
                                record_to_json(arena, &reports_schema, &message) },
                &ignored);
}

static void await_build(struct worker *worker, struct arena *arena, const struct order *order,
                        const char *progress)
{
    struct launch_state *state = worker->memory;

    LIST_ADD(&worker->kept, state->waiting, text_copy(&worker->kept, order->attempt_id));
    shared_state_count(worker->shared, COUNT_BUILD_REQUESTS, 1);
    shared_state_wake(worker->shared);
    report_progress(worker, arena, TEXTS(order->attempt_id), progress);
}

static void recall_waiting(struct worker *worker)
{
    struct launch_state *state = worker->memory;
    int64_t changes = shared_state_count(worker->shared, COUNT_BUILD_CHANGES, 0);

    if (changes == state->build_changes && clock_steady() < state->restage_at)
        return;
    arena_free(&worker->kept);
    state->waiting = (struct texts){ 0 };
    state->build_changes = changes;
    state->restage_at = clock_steady() + RESTAGE_MS;
}

static enum outcome outcome_of(const struct error *err)
{
    return err->kind == ERROR_INVALID || err->kind == ERROR_REFUSED || err->kind == ERROR_TOO_LARGE
               ? OUTCOME_DECLINED
               : OUTCOME_RETURNED;
}

/* The gate is made before the intent is written, and both before the scheduler is called. */
static int submit(struct worker *worker, struct arena *arena, const struct order *order,
                  struct submission *submission, struct error *err)
{
    const struct agent *agent = worker->agent;
    const struct survey *survey = shared_state_read(worker->shared, SHARED_SURVEY, arena);
    struct launch launch;
    struct error refusal;
    int waits =
        stage_attempt(arena, agent, worker->client, order, survey, &launch, submission, err);

    if (waits > 0) {
        await_build(worker, arena, order, err->text);
        return 0;
    }
    if (waits < 0 || gate_make(arena, submission->gate, err) < 0) {
        if (err->kind == ERROR_BUSY)
            report_progress(worker, arena, TEXTS(order->attempt_id), err->text);
        if (err->kind == ERROR_UNAVAILABLE || err->kind == ERROR_BUSY)
            return -1;
        submission->outcome = outcome_of(err);
        return leave_unsent(worker, arena, order, submission, err->text, err);
    }
    if (submission->by_user)
        return record(worker, arena, order, submission, PHASE_ACCEPTED, NULL, err);
    if (record(worker, arena, order, submission, PHASE_INTENDED, NULL, err) < 0)
        return -1;
    bool accepted =
        agent->scheduler->submit(arena, agent, &launch, &submission->scheduler_id, &refusal) >= 0;

    if (!accepted) {
        bool is_refused = refusal.kind == ERROR_REFUSED || refusal.kind == ERROR_BUSY;

        submission->scheduler_id = NULL;
        submission->cause = refusal.kind == ERROR_BUSY ? RETURNED_FOR_NOW : NULL;
        return record(worker, arena, order, submission, is_refused ? PHASE_REFUSED : PHASE_UNSURE,
                      refusal.text, err);
    }
    log_job(LOG_INFO, order->job_id, "submitted as %s", submission->scheduler_id);
    return record(worker, arena, order, submission, PHASE_ACCEPTED, NULL, err);
}

/* Whether the agent has what it checks orders against: the current profile with its offers, and
 * with `signers` a survey of its own. */
static bool can_check_orders(const struct worker *worker, struct arena *arena)
{
    const struct agent *agent = worker->agent;

    return !profile_awaits_offers(&agent->profile)
           && text_equal(agent->profile_version, agent_profile_version(arena, agent))
           && (agent->profile.signers.count == 0
               || shared_state_read(worker->shared, SHARED_SURVEY, arena));
}

/* Submits the attempt, or records why not, unless that has been done. Returns 1 if it did
 * something. */
static int submit_if_due(struct worker *worker, struct arena *arena, const struct orders *orders,
                         const struct order *order, struct launch_note *note, struct error *err)
{
    const char *work_dir = worker->agent->profile.work_dir;
    struct submission submission;

    if (note->has_record)
        return 0;
    int found = submission_load(arena, worker->agent, order->attempt_id, &submission, err);

    if (found < 0 && err->kind != ERROR_INVALID)
        return -1;
    if (found > 0 && submission.phase != PHASE_INTENDED) {
        note->has_record = order->submitted;
        return 0;
    }
    /* Newer orders may have dropped the attempt, and the watch loop may then have removed its
     * record. */
    if (shared_state_read(worker->shared, SHARED_ORDERS, arena) != orders)
        return 1;
    if (found <= 0)
        submission = (struct submission){
            .folder = batch_folder(arena, work_dir, format_integer(arena, order->job_id),
                                   order->attempt_id),
            .gate = batch_gate(arena, work_dir, order->attempt_id),
            .tag = batch_tag(arena, order->attempt_id, order->job_summary.name),
        };

    /* This thread finishes each submission before it starts the next. So any sign of an unfinished
     * submission is from an earlier process of the agent. */
    int result;

    if (RULE("submit-once",
             found != 0 || order->submitted || gate_exists(arena, submission.gate))) {
        result = record(worker, arena, order, &submission, PHASE_UNSURE,
                        found == 0 && order->submitted
                            ? "the agent no longer had its record of the job"
                            : "the agent was interrupted while it submitted the job",
                        err);
    } else if (order->want != WANT_RUN) {
        submission.outcome = OUTCOME_WITHDRAWN;
        result = leave_unsent(worker, arena, order, &submission, NULL, err);
    } else if (!can_check_orders(worker, arena)
               || data_paths_are_due(arena, worker->agent, order)) {
        return 0;
    } else {
        builds_retire(arena, worker->agent, orders->unwanted_builds); /* so that it uses none */
        result = submit(worker, arena, order, &submission, err);
    }
    note->is_staged = false;
    return result < 0 ? -1 : 1;
}

/* Builds the folders of an attempt that was queued without them. Returns 1 if there were any to
 * build. The job may have its nodes by now. So if its files need a long transfer, the attempt is
 * returned, and does not wait for them. */
static int finish_staging(struct worker *worker, struct arena *arena, const struct orders *orders,
                          const struct order *order, struct launch_note *note, struct error *err)
{
    struct submission submission;

    if (note->is_staged || !order->permit || order->want != WANT_RUN)
        return 0;
    int is_due = submission_load(arena, worker->agent, order->attempt_id, &submission, err);

    if (is_due > 0)
        is_due = submission.phase == PHASE_ACCEPTED || submission.phase == PHASE_UNSURE
                     ? file_check(path_join(arena, submission.folder, UNFINISHED_FILE), err)
                     : 0;
    note->is_staged = is_due == 0;
    if (is_due <= 0)
        return 0;
    if (stage_rest(arena, worker->agent, worker->client, order, &submission, err) == 0) {
        shared_state_add(worker->shared, SET_LAUNCHED, order->attempt_id);
        return 1;
    }
    if (err->kind == ERROR_UNAVAILABLE)
        return -1;
    submission.outcome = outcome_of(err);
    return take_back(worker, arena, order, &submission, err->text, err) < 0 ? -1 : 1;
}

/* A failed cancel is not retried here: the survey loop asks again for as long as the job is
 * listed. */
static void cancel_all(const struct worker *worker, struct arena *arena)
{
    struct texts tags = shared_state_take(worker->shared, SET_TO_CANCEL, arena);
    const struct listing *listing = shared_state_read(worker->shared, SHARED_LISTING, arena);
    struct error err;

    FOR_EACH (tag, tags) {
        const struct scheduler_job *listed =
            listing ? listing_find(listing, text_until(arena, *tag, "-"), NULL) : NULL;

        if (listed && listed->is_renamed)
            shared_state_ask_listing(worker->shared); /* the survey loop cancels it by its id */
        else if (worker->agent->scheduler->cancel(arena, worker->agent, *tag, &err) < 0)
            log_event(LOG_WARNING, NO_FIELDS, "cannot cancel " BATCH_NAME_PREFIX "%s yet: %s", *tag,
                      err.text);
    }
}

/* The order in which attempts are handled. Transfers go round robin, by job id. */
enum priority {
    PRIORITY_FINISH,      /* queued attempts that may be waiting for their folders */
    PRIORITY_UNSENT_NEXT, /* to be submitted: jobs after last_receiver */
    PRIORITY_UNSENT_REST, /* to be submitted: the other jobs */
    PRIORITY_SUBMITTED,   /* these only need their records checked */
    PRIORITIES,
};

static enum priority priority_of(const struct launch_state *state, const struct order *order)
{
    return order->submitted                       ? PRIORITY_SUBMITTED
           : order->job_id > state->last_receiver ? PRIORITY_UNSENT_NEXT
                                                  : PRIORITY_UNSENT_REST;
}

static void clear_note(void *note, const struct order *order, const struct orders *orders)
{
    *(struct launch_note *)note = (struct launch_note){ 0 };
}

static const struct note_kind launch_kind = { sizeof(struct launch_note), clear_note };

static void drop_notes(const struct worker *worker)
{
    struct launch_state *state = worker->memory;

    order_notes_clear(&state->notes, &launch_kind, worker);
}

static const struct orders *update_notes(struct worker *worker)
{
    struct launch_state *state = worker->memory;
    int64_t lost_records = shared_state_count(worker->shared, COUNT_LOST_RECORDS, 0);

    if (lost_records != state->lost_records)
        drop_notes(worker);
    state->lost_records = lost_records;
    order_notes_update(&state->notes, &launch_kind, worker);
    return state->notes.orders;
}

/* Does one submission, or one slice of a transfer. The pass then ends, since the orders may have
 * changed meanwhile. */
static int64_t launch_next(struct worker *worker, struct arena *arena, bool large,
                           struct error *err)
{
    const struct orders *orders = update_notes(worker);
    struct launch_state *state = worker->memory;
    struct launch_note *notes = state->notes.items;
    size_t count = orders ? orders->orders.count : 0;
    int64_t delay = UNTIL_WOKEN;
    struct error problem;

    recall_waiting(worker);
    for (size_t i = 0; i < PRIORITIES * count && delay != 0; i++) {
        const struct order *order = &orders->orders.items[i % count];
        enum priority priority = (enum priority)(i / count);
        struct arena scratch = { 0 };

        if (order->is_large != large
            || (order->want == WANT_RUN && texts_have(state->waiting, order->attempt_id))
            || (priority != PRIORITY_FINISH && priority != priority_of(state, order)))
            continue;

        int acted = (priority == PRIORITY_FINISH ? finish_staging : submit_if_due)(
            worker, &scratch, orders, order, &notes[i % count], &problem);

        arena_free(&scratch);
        if (acted < 0 && problem.kind == ERROR_BUSY) {
            state->last_receiver = order->job_id;
            return worker->once ? UNTIL_WOKEN : 0;
        }
        if (acted < 0)
            *err = problem; /* one attempt's error must not block the others */
        delay = acted > 0 ? 0 : acted < 0 ? -1 : delay;
    }
    return delay > 0 && state->waiting.count > 0 ? RESTAGE_MS : delay;
}

static int64_t launch_small(struct worker *worker, struct arena *arena, struct error *err)
{
    cancel_all(worker, arena);
    return launch_next(worker, arena, false, err);
}

static int64_t launch_large(struct worker *worker, struct arena *arena, struct error *err)
{
    return launch_next(worker, arena, true, err);
}

const struct loop launch_loop = { "launch", sizeof(struct launch_state), launch_small, drop_notes };
const struct loop large_launch_loop = { "launch with large files", sizeof(struct launch_state),
                                        launch_large, drop_notes };
