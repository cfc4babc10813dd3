/* A check observes (the gate, the wrapper's records, the latest listing), asks the pure
 * attempt_state_of() what that means, and acts on the answer. A final state is not trusted at once:
 * the gate is closed and read again, and if a wrapper got in first, the state is dropped and the
 * next check starts over. A final report is then saved, and sent only after the whole log. */
#include "loops/check_attempt.h"

#include "attempt/permit.h"
#include "attempt/secrets.h"
#include "berth/base/clock.h"
#include "berth/base/hostlist.h"
#include "berth/base/rule.h"
#include "berth/os/file.h"
#include "berth/os/log.h"
#include "diagnose/postmortem.h"
#include "signed/signed_runs.h"

#define LOGIN_MS (600 * SECOND_MS) /* for the owner of an interactive job to get through ssh */

/* The error is only logged, so that one attempt does not block the others. */
static void try_again(struct attempt_check *check, const char *what, const struct error *error)
{
    log_change(what, check->last_error, error);
    check->is_unfinished = true;
}

/* Has the survey loop read this attempt's gate at each listing from now on. */
static void have_examined(const struct attempt_check *check)
{
    if (!check->watch->is_examined)
        shared_state_add(check->worker->shared, SET_TO_EXAMINE, check->observed.order->attempt_id);
    check->watch->is_examined = true;
}

/* The host's clock can jump either way. That must not make a job count as lost sooner or later, so
 * the time between two listings counts as at least zero and at most two survey intervals. */
static void discount_clock_jump(const struct attempt_check *check, struct miss_count *miss_count)
{
    int64_t passed = check->listing->began_at - miss_count->listing_at;
    int64_t credible = MAX(0, MIN(passed, 2 * check->worker->agent->profile.poll_s * SECOND_MS));

    miss_count->alive_seen += passed - credible;
    miss_count->purged_at = MIN(miss_count->purged_at, clock_now());
}

static void count_listing(struct attempt_check *check, const struct gate_run *last)
{
    const struct observed *observed = &check->observed;
    const struct scheduler_job *listed = observed->listed;
    struct miss_count *miss_count = &check->watch->miss_count;
    int64_t at = check->listing->began_at, sent_at = observed->submission.at_ms;

    if (at == miss_count->listing_at || (at <= sent_at && sent_at <= clock_now())
        || observed->submission.phase == PHASE_INTENDED
        || (observed->submission.by_user && !last && at < sent_at + LOGIN_MS))
        return;
    discount_clock_jump(check, miss_count);
    miss_count->listing_at = at;
    miss_count->misses = listed ? 0 : miss_count->misses + 1;
    if (!last || last->alive_ms != miss_count->alive_ms)
        miss_count->alive_seen = at;
    miss_count->alive_ms = last ? last->alive_ms : 0;
    if (miss_count->purged_at && at > miss_count->purged_at && listed
        && !scheduler_job_has_ended(listed))
        miss_count->waited_since_purge = listed->state <= LISTED_HOPELESS && listed->restarts == 0;
    miss_count->is_listed_as_stopped =
        last && listed && (listed->stranded || scheduler_job_has_ended(listed));
    miss_count_save(check->arena, check->worker->agent, check->observed.order->attempt_id,
                    miss_count);
}

/* Finds out whether the listing is newer than all exit records. The times in those records are by
 * the nodes' clocks, so they are used only to notice a new record. */
static void note_ends(struct attempt_check *check)
{
    struct observed *observed = &check->observed;
    struct watch *watch = check->watch;
    bool saw_child = false;
    int64_t ends = 0;

    FOR_EACH (gate_run, observed->gate.runs) {
        ends += gate_run->exit_code == NONE ? 0 : gate_run->alive_ms;
        saw_child |= gate_run->sent == SENT_SOME;
    }
    FOR_EACH (seat, observed->seats) {
        ends += seat->exit_code == NONE ? 0 : seat->alive_ms;
        saw_child |= seat->sent == SENT_SOME;
    }
    if (saw_child) /* first, so that any later listing has looked for that child in accounting */
        have_examined(check);
    if (ends != watch->ends)
        watch->ends_seen = clock_steady();
    watch->ends = ends;
    observed->has_listing = check->listing != NULL;
    observed->listed_since_end = check->listing && check->listing->began_steady > watch->ends_seen;
}

/* For an attempt without children this reads the file system only once for each listing. If the
 * disk is too full to save the children, each check merges the listing again. */
static int observe_children(struct attempt_check *check, struct error *err)
{
    struct observed *observed = &check->observed;
    const struct listing *listing = check->listing;
    const char *folder = observed->submission.folder;
    struct watch *watch = check->watch;
    struct error problem;

    if (!check->worker->agent->scheduler->cancel_direct
        || (observed->gate.runs.count == 0 && !observed->gate.purged)
        || (watch->knows_folder && !watch->may_have_children))
        return 0;
    note_ends(check);
    if (!watch->knows_folder || watch->has_children
        || (listing && listing->direct.jobs.count > 0 && listing->began_at != watch->searched_at)) {
        struct child_filter filter =
            children_filter(check->arena, observed->order, folder, &observed->gate);

        if (children_load(check->arena, folder, &observed->children, err) < 0)
            return -1;
        if (listing && children_merge(check->arena, &observed->children, &filter, listing)
            && children_save(check->arena, folder, &observed->children, &problem) < 0)
            try_again(check, "children", &problem);
        watch->knows_folder = true;
        watch->has_children = observed->children.list.count > 0;
        watch->may_have_children = filter.folders.count > 0;
        watch->searched_at = listing ? listing->began_at : 0;
    }
    if (watch->has_children)
        have_examined(check);
    observed->may_have_children = watch->may_have_children;
    return 0;
}

static int observe(struct attempt_check *check, struct error *err)
{
    struct observed *observed = &check->observed;
    const struct submission *submission = &observed->submission;
    struct miss_count *miss_count = &check->watch->miss_count;

    if (submission->phase == PHASE_UNSENT && !gate_exists(check->arena, submission->gate))
        return 0;
    if (gate_read(check->arena, submission->gate, submission->folder, &observed->gate, err) < 0)
        return -1;
    if (observed->gate.closed || observed->gate.purged)
        have_examined(check);

    /* Our record says "never submitted", but the gate disagrees. This copy of the agent may have
     * been frozen while a second copy submitted the attempt. */
    if (submission->phase == PHASE_UNSENT
        && RULE("gate-outweighs-record", !observed->gate.closed || observed->gate.runs.count > 0))
        observed->submission.phase = PHASE_UNSURE;
    const struct gate_run *last =
        observed->gate.runs.count > 0 ? LIST_LAST(observed->gate.runs) : NULL;
    size_t seats = last && observed->order->pack > 1
                       ? permit_seats(check->arena, observed->order, submission->folder)
                       : 0;

    observed->now = clock_now();
    observed->seats.count = 0;
    for (size_t i = 0; i < seats; i++)
        LIST_ADD(
            check->arena, observed->seats,
            gate_read_seat(check->arena, batch_seat(check->arena, submission->folder, (int64_t)i)));
    bool unreadable = last && last->unreadable;

    FOR_EACH (seat, observed->seats)
        unreadable |= seat->unreadable;
    if (unreadable)
        return fail(err, ERROR_INTERNAL, "cannot read the exit record in %s", submission->folder);
    if (!observed->gate.purged || !miss_count->purged_at)
        miss_count->purged_at = observed->gate.purged ? clock_now() : 0;
    if (check->listing) {
        observed->listed = listing_find(check->listing, check->observed.order->attempt_id,
                                        last ? last->scheduler_id : NULL);
        count_listing(check, last);
    }
    observed->misses = (int)miss_count->misses;
    observed->silent_polls = (int)((miss_count->listing_at - miss_count->alive_seen)
                                   / (check->worker->agent->profile.poll_s * SECOND_MS));
    if (last && last->alive_ms != miss_count->alive_ms) /* a heartbeat since the last listing */
        observed->silent_polls = 0;
    observed->waited_since_purge = miss_count->waited_since_purge;
    return observe_children(check, err);
}

static void ask_cancel(const struct attempt_check *check)
{
    shared_state_add(check->worker->shared, SET_TO_CANCEL,
                     text_or(check->observed.submission.tag, check->observed.order->attempt_id));
}

static void remove_from_scheduler(struct attempt_check *check)
{
    struct error ignored; /* the cancel below is asked for even without the stop mark */

    if (check->watch->stop_sent || check->observed.submission.phase == PHASE_UNSENT)
        return;
    gate_mark_stop(check->arena, check->observed.submission.gate, &ignored);
    have_examined(check);
    ask_cancel(check);
    check->watch->stop_sent = true;
}

static bool can_still_start(const struct observed *observed)
{
    return observed->submission.phase != PHASE_UNSENT && !observed->gate.closed
           && !observed->gate.purged;
}

/* Closing the gate races with the wrapper. If the wrapper wins, or a purge comes between, the state
 * that was worked out is void. Returns 1 if that state still stands. */
static int close_gate(struct attempt_check *check, struct error *err)
{
    struct observed *observed = &check->observed;
    size_t runs = observed->gate.runs.count;
    bool purged = observed->gate.purged;

    if (can_still_start(observed)
        && (gate_close(check->arena, observed->submission.gate, &observed->gate, err) < 0
            || observe(check, err) < 0))
        return -1;
    if (RULE("faster-wrapper-wins", can_still_start(observed) || observed->gate.runs.count != runs)
        || observed->gate.purged != purged) {
        check->is_unfinished = true;
        return 0;
    }
    secrets_erase(check->arena, observed->submission.folder);
    return 1;
}

/* Closes the gate and saves how the attempt's own run ended, which the scheduler may forget long
 * before the children end. Returns whether END still stands. */
static bool keep_own_end(struct attempt_check *check, const struct own_end *end)
{
    struct known_children *children = &check->observed.children;
    struct error problem;

    if (children->list.count == 0 || children->own_end.outcome != OUTCOME_NONE)
        return true;
    int stands = close_gate(check, &problem);

    if (stands == 0)
        return false;
    children->own_end = *end;
    if (stands < 0
        || children_save(check->arena, check->observed.submission.folder, children, &problem) < 0)
        try_again(check, "children", &problem);
    return true;
}

/* Closes the gate and saves the final report. Returns 1 if the report still stands. */
static int make_final(struct attempt_check *check, const struct report *report, struct error *err)
{
    struct observed *observed = &check->observed;
    struct error ignored; /* a full disk must not keep the server from getting the report */
    int stands = close_gate(check, err);

    if (stands <= 0)
        return stands;
    if (outcome_never_ran(report->outcome)
        && signed_runs_void(check->arena, check->worker->agent,
                            &observed->submission.verified_order, &ignored)
               < 0)
        log_job(LOG_WARNING, observed->order->job_id, "it counts as run: %s", ignored.text);
    final_report_save(check->arena, check->worker->agent, report, &ignored);
    log_job(LOG_INFO, observed->order->job_id, "%s", outcome_names[report->outcome]);
    return 1;
}

/* An attempt that can never have its permit is treated like one that the scheduler refused. */
static void deliver_permit(struct attempt_check *check)
{
    struct submission *submission = &check->observed.submission;
    struct error problem;

    if (permit_deliver(check->arena, check->worker->agent, check->observed.order,
                       &submission->verified_order, submission->folder, &problem)
        == 0)
        return;
    try_again(check, "permit", &problem);
    if (problem.kind == ERROR_REFUSED) {
        submission->phase = PHASE_REFUSED;
        submission->reason = text_copy(check->arena, problem.text);
    }
}

/* `work` may be a link to an existing folder, and the report has the real path. */
static void resolve_folders(struct arena *arena, struct report *report)
{
    report->folder = text_or(path_real(arena, report->folder), report->folder);
    FOR_EACH (seat, report->seats)
        seat->folder = text_or(path_real(arena, seat->folder), seat->folder);
}

/* If the job was queued for several offers, its node shows which offer it got. */
static void name_offer(const struct attempt_check *check, struct report *report)
{
    struct texts any_of = check->observed.order->shape->site_options.any_of;
    const char *node = report->runs.count > 0 ? LIST_LAST(report->runs)->node : NULL;
    const struct survey *survey =
        node && any_of.count > 1
            ? shared_state_read(check->worker->shared, SHARED_SURVEY, check->arena)
            : NULL;

    if (!survey)
        return;
    FOR_EACH (kind, survey->kinds) {
        FOR_EACH (name, any_of) {
            const struct offer *offer = offer_named(survey->offers, *name);

            if (offer && offer->gpu && texts_have(kind->offers, *name)
                && host_ranges_have(kind->hosts, node)) {
                report->offer = offer->name;
                report->gpu = offer->gpu;
                report->gpu_mem_gb = offer->gpu_mem_gb;
            }
        }
    }
}

/* Whether a pack has started although its order lists no seats, as after a repeated old reply.
 * Without its seats the pack would be treated as one job. */
static bool orders_are_behind(const struct observed *observed)
{
    const struct order *order = observed->order;

    return order->pack > 1 && order->want == WANT_RUN && order->seats.count == 0
           && observed->gate.runs.count > 0;
}

/* Whether the attempt simply waits or runs, and the listing agrees. Nothing then happens to the
 * attempt without news from its wrapper, or a change in its order or in the listing. */
static bool is_steady(const struct attempt_check *check, const struct attempt_state *state)
{
    const struct observed *observed = &check->observed;

    if (!observed->listed || check->watch->is_examined || state->needs_listing)
        return false;
    if (state->report.stage == STAGE_QUEUED)
        return observed->listed->state == LISTED_PENDING && !state->report.arrived;
    return state->report.stage == STAGE_RUNNING && observed->listed->state == LISTED_ACTIVE
           && observed->gate.runs.count > 0 && LIST_LAST(observed->gate.runs)->exit_code == NONE;
}

/* The launch loop writes a new record for a submitted attempt whose record is gone or damaged, or
 * is only an intent, as a second copy of the agent leaves when it wakes from a freeze and dies. */
static int load_submission(struct attempt_check *check, struct error *err)
{
    const struct order *order = check->observed.order;
    int found = submission_load(check->arena, check->worker->agent, order->attempt_id,
                                &check->observed.submission, err);
    bool is_lost = found < 0 ? err->kind == ERROR_INVALID
                             : found == 0 || check->observed.submission.phase == PHASE_INTENDED;

    if (order->submitted && is_lost) {
        shared_state_count(check->worker->shared, COUNT_LOST_RECORDS, 1);
        shared_state_wake(check->worker->shared);
    }
    return found;
}

/* Fills REPORT, and does what the attempt's state calls for. Returns 0 if there is nothing to
 * report yet. */
static int update_state(struct attempt_check *check, struct report *report, struct error *err)
{
    const struct agent *agent = check->worker->agent;
    struct observed *observed = &check->observed;
    int found = load_submission(check, err);

    if (found <= 0)
        return found;
    if (final_report_load(check->arena, agent, check->observed.order->attempt_id, report, err)
        <= 0) {
        if (observe(check, err) < 0)
            return -1;
        if (orders_are_behind(observed))
            return 0;
        if (can_still_start(observed) && !observed->gate.unstaged)
            deliver_permit(check);
        struct attempt_state result = attempt_state_of(check->arena, observed);

        check->is_steady = is_steady(check, &result);
        *report = result.report;
        resolve_folders(check->arena, report);
        name_offer(check, report);
        if (result.needs_removal
            && check->watch->removal_at != check->watch->miss_count.listing_at) {
            /* Ask only once for each listing. */
            check->watch->removal_at = check->watch->miss_count.listing_at;
            ask_cancel(check);
        }
        if (result.needs_listing)
            shared_state_ask_listing(check->worker->shared);
        if (result.own_end.outcome != OUTCOME_NONE && !keep_own_end(check, &result.own_end))
            return 0;
        found = RULE("close-before-final-report", report->stage == STAGE_ENDED)
                    ? make_final(check, report, err)
                    : 1;
    }
    /* Cancel the scheduler's job if it is to stop, never started, or is lost. A job that ran to its
     * end leaves the scheduler by itself. */
    if (found > 0
        && (observed->order->want == WANT_STOP
            || (report->stage == STAGE_ENDED && report->runs.count == 0)
            || report->outcome == OUTCOME_LOST))
        remove_from_scheduler(check);
    return found;
}

/* Sends the output of each seat, and takes the outcome of a seat out of REPORT while more of its
 * output is to come. Returns 1 if the server has all that there is. */
static int send_seats(struct attempt_check *check, struct report *report, struct error *err)
{
    const char *folder = check->observed.submission.folder;
    bool ended = report->stage == STAGE_ENDED, whole = true;

    output_update(&check->watch->output, check->observed.order, folder, report);
    struct output *output = check->watch->output;
    struct output_sender sender = { check->worker, check->arena,      check->observed.order,
                                    output,        check->last_error, check->is_busy };

    for (size_t i = 0; i < output->seat_count; i++) {
        struct seat_report *seat = i < report->seats.count ? &report->seats.items[i] : NULL;
        bool seat_ended = ended || (seat && seat->outcome);
        int more = output_send(&sender, i, seat_ended, err);

        if (more < 0)
            return -1;
        if (more && seat)
            seat->outcome = OUTCOME_NONE;
        if (seat && !output->seats[i].is_over)
            postmortem_of_seat(check->arena, batch_seat(check->arena, folder, (int64_t)i), seat);
        whole &= !more || !seat_ended;
        check->watch->has_more_output |= more && *check->is_busy;
    }
    return whole;
}

/* A job is final only when all of its log and metrics are stored. */
int check_attempt(struct attempt_check *check, struct report *report, struct error *err)
{
    int found = update_state(check, report, err);

    if (found <= 0 || (report->stage == STAGE_ASSIGNED && !report->reason))
        return MIN(found, 0);
    bool ended = report->stage == STAGE_ENDED;
    int whole = report->runs.count > 0 ? send_seats(check, report, err) : 1;

    if (whole < 0)
        return -1;
    check->is_unfinished |= !whole;
    if (ended && whole)
        postmortem_of_attempt(check->arena, check->observed.submission.folder, report);
    return !ended || RULE("log-before-final-state", whole);
}
