#include "loops/check_attempt.h"

#include "attempt/gpu_records.h"
#include "attempt/logs.h"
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
#define DISK_PATIENCE_MS (150 * SECOND_MS) /* for a log that the disk fails to give */

/* The host's clock can be set to and fro, which must neither hasten a verdict nor put it off. */
static void discount_leap(const struct look *look, struct miss_count *tally)
{
    int64_t passed = look->listing->began_at - tally->listing_at;
    int64_t credible = MAX(0, MIN(passed, 2 * look->worker->agent->profile.poll_s * SECOND_MS));

    tally->alive_seen += passed - credible;
    tally->purged_at = MIN(tally->purged_at, clock_now());
}

static void count_listing(struct look *look, const struct gate_run *last)
{
    const struct evidence *evidence = &look->evidence;
    const struct scheduler_job *listed = evidence->listed;
    struct miss_count *tally = &look->watch->tally;
    int64_t at = look->listing->began_at, sent_at = evidence->submission.at_ms;

    if (at == tally->listing_at || (at <= sent_at && sent_at <= clock_now())
        || evidence->submission.phase == PHASE_INTENDED
        || (evidence->submission.by_user && !last && at < sent_at + LOGIN_MS))
        return;
    discount_leap(look, tally);
    tally->listing_at = at;
    tally->misses = listed ? 0 : tally->misses + 1;
    if (!last || last->alive_ms != tally->alive_ms)
        tally->alive_seen = at;
    tally->alive_ms = last ? last->alive_ms : 0;
    if (tally->purged_at && at > tally->purged_at && listed && !scheduler_job_has_ended(listed))
        tally->waited_since_purge = listed->state <= LISTED_HOPELESS && listed->restarts == 0;
    tally->doubted = last && listed && (listed->stranded || scheduler_job_has_ended(listed));
    miss_count_save(look->arena, look->worker->agent, look->watch->attempt_id, tally);
}

/* The moments in exit records are by the nodes' clocks, so they say only that a record is new. */
static void note_ends(struct look *look)
{
    struct evidence *evidence = &look->evidence;
    struct watch *watch = look->watch;
    int64_t ends = 0;

    FOR_EACH (gate_run, evidence->gate.runs)
        ends += gate_run->exit_code == NONE ? 0 : gate_run->alive_ms;
    FOR_EACH (seat, evidence->seats)
        ends += seat->exit_code == NONE ? 0 : seat->alive_ms;
    if (ends != watch->ends)
        watch->ends_seen = clock_steady();
    watch->ends = ends;
    evidence->has_listing = look->listing != NULL;
    evidence->listed_since_end = look->listing && look->listing->began_steady > watch->ends_seen;
}

/* An attempt without children costs the file system something only once for each listing. If the
 * disk is full, each look merges the listing anew. */
static int gather_children(struct look *look, struct error *err)
{
    struct evidence *evidence = &look->evidence;
    const struct listing *listing = look->listing;
    const char *folder = evidence->submission.folder;
    struct watch *watch = look->watch;
    struct error problem;

    if (!look->worker->agent->scheduler->cancel_direct
        || (evidence->gate.runs.count == 0 && !evidence->gate.purged)
        || (watch->knows_folder && !watch->may_have_children))
        return 0;
    note_ends(look);
    if (!watch->knows_folder || watch->has_children
        || (listing && listing->direct.jobs.count > 0 && listing->began_at != watch->searched_at)) {
        struct child_filter filter =
            children_filter(look->arena, evidence->order, folder, &evidence->gate);

        if (children_load(look->arena, folder, &evidence->children, err) < 0)
            return -1;
        if (listing && children_merge(look->arena, &evidence->children, &filter, listing)
            && children_save(look->arena, folder, &evidence->children, &problem) < 0)
            log_change("children", look->last_trouble, &problem);
        watch->knows_folder = true;
        watch->has_children = evidence->children.list.count > 0;
        watch->may_have_children = filter.folders.count > 0;
        watch->searched_at = listing ? listing->began_at : 0;
    }
    evidence->may_have_children = watch->may_have_children;
    return 0;
}

static int gather(struct look *look, struct error *err)
{
    struct evidence *evidence = &look->evidence;
    const struct submission *submission = &evidence->submission;
    struct miss_count *tally = &look->watch->tally;

    if (submission->phase == PHASE_UNSENT && !gate_exists(look->arena, submission->gate))
        return 0;
    if (gate_read(look->arena, submission->gate, submission->folder, &evidence->gate, err) < 0)
        return -1;
    /* The copy of the agent that gave it up may have slept while another submitted it. */
    if (submission->phase == PHASE_UNSENT
        && RULE("gate-outweighs-record", !evidence->gate.closed || evidence->gate.runs.count > 0))
        evidence->submission.phase = PHASE_UNSURE;
    const struct gate_run *last =
        evidence->gate.runs.count > 0 ? LIST_LAST(evidence->gate.runs) : NULL;
    size_t seats = last && evidence->order->pack > 1
                       ? permit_seats(look->arena, evidence->order, submission->folder)
                       : 0;

    evidence->now = clock_now();
    evidence->seats.count = 0;
    for (size_t i = 0; i < seats; i++)
        LIST_ADD(
            look->arena, evidence->seats,
            gate_read_seat(look->arena, batch_seat(look->arena, submission->folder, (int64_t)i)));
    bool unreadable = last && last->unreadable;

    FOR_EACH (seat, evidence->seats)
        unreadable |= seat->unreadable;
    if (unreadable)
        return fail(err, ERROR_INTERNAL, "cannot read the exit record in %s", submission->folder);
    if (!evidence->gate.purged || !tally->purged_at)
        tally->purged_at = evidence->gate.purged ? clock_now() : 0;
    if (look->listing) {
        evidence->listed =
            listing_find(look->listing, look->watch->attempt_id, last ? last->scheduler_id : NULL);
        count_listing(look, last);
    }
    evidence->misses = (int)tally->misses;
    evidence->silences = (int)((tally->listing_at - tally->alive_seen)
                               / (look->worker->agent->profile.poll_s * SECOND_MS));
    if (last && last->alive_ms != tally->alive_ms) /* a sign of life since the last listing */
        evidence->silences = 0;
    evidence->waited_since_purge = tally->waited_since_purge;
    return gather_children(look, err);
}

static void ask_cancel(const struct look *look)
{
    shared_state_ask_cancel(look->worker->shared,
                            text_or(look->evidence.submission.tag, look->watch->attempt_id));
}

static void remove_from_scheduler(struct look *look)
{
    struct error ignored; /* the mark is only a second line of defence */

    if (look->watch->stop_sent || look->evidence.submission.phase == PHASE_UNSENT)
        return;
    gate_mark_stop(look->arena, look->evidence.submission.gate, &ignored);
    ask_cancel(look);
    look->watch->stop_sent = true;
}

static bool can_still_start(const struct evidence *evidence)
{
    return evidence->submission.phase != PHASE_UNSENT && !evidence->gate.closed
           && !evidence->gate.purged;
}

/* Closing the gate races with the wrapper. If the wrapper wins, or a purge comes between, the
 * verdict is void. Returns 1 if it stands. */
static int close_gate(struct look *look, struct error *err)
{
    struct evidence *evidence = &look->evidence;
    size_t runs = evidence->gate.runs.count;
    bool purged = evidence->gate.purged;

    if (can_still_start(evidence)
        && (gate_close(look->arena, evidence->submission.gate, &evidence->gate, err) < 0
            || gather(look, err) < 0))
        return -1;
    if (RULE("faster-wrapper-wins", can_still_start(evidence) || evidence->gate.runs.count != runs)
        || evidence->gate.purged != purged)
        return 0;
    secrets_erase(look->arena, evidence->submission.folder);
    return 1;
}

/* The scheduler may forget how the run ended long before the children end. Returns whether the
 * verdict stands. */
static bool keep_own_end(struct look *look, const struct own_end *end)
{
    struct known_children *children = &look->evidence.children;
    struct error problem;

    if (children->list.count == 0 || children->own_end.outcome != OUTCOME_NONE)
        return true;
    int stands = close_gate(look, &problem);

    if (stands == 0)
        return false;
    children->own_end = *end;
    if (stands < 0
        || children_save(look->arena, look->evidence.submission.folder, children, &problem) < 0)
        log_change("children", look->last_trouble, &problem); /* the next look tries again */
    return true;
}

/* Returns 1 if the verdict stands. */
static int make_final(struct look *look, const struct report *report, struct error *err)
{
    struct evidence *evidence = &look->evidence;
    struct error ignored; /* a full disk must not keep the server from hearing of it */
    int stands = close_gate(look, err);

    if (stands <= 0)
        return stands;
    if (outcome_never_ran(report->outcome)
        && runbook_void(look->arena, look->worker->agent, &evidence->submission.verified_order,
                        &ignored)
               < 0)
        log_job(LOG_WARNING, evidence->order->job_id, "it counts as run: %s", ignored.text);
    final_report_save(look->arena, look->worker->agent, report, &ignored);
    log_job(LOG_INFO, evidence->order->job_id, "%s", outcome_names[report->outcome]);
    return 1;
}

/* One attempt's trouble holds up nothing else. */
static void put_up_with(const struct look *look, const char *what, const struct error *trouble)
{
    log_change(what, look->last_trouble, trouble);
}

/* An attempt that can never have its permit is judged like one that the scheduler refused. */
static void offer_permit(struct look *look)
{
    struct submission *submission = &look->evidence.submission;
    struct error problem;

    if (permit_deliver(look->arena, look->worker->agent, look->evidence.order,
                       &submission->verified_order, submission->folder, &problem)
        == 0)
        return;
    put_up_with(look, "permit", &problem);
    if (problem.kind == ERROR_REFUSED) {
        submission->phase = PHASE_REFUSED;
        submission->reason = text_copy(look->arena, problem.text);
    }
}

/* A job's folder may be a link to one that was there. */
static void resolve_folders(struct arena *arena, struct report *report)
{
    report->folder = text_or(path_real(arena, report->folder), report->folder);
    FOR_EACH (seat, report->seats)
        seat->folder = text_or(path_real(arena, seat->folder), seat->folder);
}

/* The node shows which of several offers the job has got. */
static void name_offer(const struct look *look, struct report *report)
{
    struct texts any_of = look->evidence.order->shape.site_options.any_of;
    const char *node = report->runs.count > 0 ? LIST_LAST(report->runs)->node : NULL;
    const struct survey *survey =
        node && any_of.count > 1
            ? shared_state_read(look->worker->shared, SHARED_SURVEY, look->arena)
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

/* As after a repeated reply. Without its seats, a pack would be judged as if it were one job. */
static bool orders_are_behind(const struct evidence *evidence)
{
    const struct order *order = evidence->order;

    return order->pack > 1 && order->want == WANT_RUN && order->seats.count == 0
           && evidence->gate.runs.count > 0;
}

/* Returns 0 if there is nothing to tell yet. */
static int reach_verdict(struct look *look, struct report *report, struct error *err)
{
    const struct agent *agent = look->worker->agent;
    struct evidence *evidence = &look->evidence;
    int found =
        submission_load(look->arena, agent, look->watch->attempt_id, &evidence->submission, err);

    if (found <= 0)
        return found;
    if (final_report_load(look->arena, agent, look->watch->attempt_id, report, err) <= 0) {
        if (gather(look, err) < 0)
            return -1;
        if (orders_are_behind(evidence))
            return 0;
        if (can_still_start(evidence) && !evidence->gate.unstaged)
            offer_permit(look);
        struct verdict verdict = judge(look->arena, evidence);

        *report = verdict.report;
        resolve_folders(look->arena, report);
        name_offer(look, report);
        if (verdict.needs_removal && look->watch->removal_at != look->watch->tally.listing_at) {
            look->watch->removal_at = look->watch->tally.listing_at; /* once for each listing */
            ask_cancel(look);
        }
        if (verdict.needs_listing)
            shared_state_ask_listing(look->worker->shared);
        if (verdict.own_end.outcome != OUTCOME_NONE && !keep_own_end(look, &verdict.own_end))
            return 0;
        found = RULE("close-before-final-report", report->stage == STAGE_ENDED)
                    ? make_final(look, report, err)
                    : 1;
    }
    /* A job that ran to its end leaves the scheduler by itself. */
    if (found > 0
        && (evidence->order->want == WANT_STOP
            || (report->stage == STAGE_ENDED && report->runs.count == 0)
            || report->outcome == OUTCOME_LOST))
        remove_from_scheduler(look);
    return found;
}

/* Sends what is new in a seat's log. Returns 1 if there may be more. */
static int send_log(struct look *look, int64_t seat, bool ended, bool *busy, struct error *err)
{
    int64_t *sent = &look->watch->log_sent[seat], before = *sent;
    int more = log_send_next(look->arena, look->worker->client, look->watch->attempt_id, seat,
                             batch_seat(look->arena, look->evidence.submission.folder, seat), ended,
                             sent, err);

    if (more < 0 && err->kind != ERROR_UNAVAILABLE) {
        int64_t *since = &look->watch->log_unreadable_since;

        put_up_with(look, "log", err);
        *since = *since && ended ? *since : clock_steady();
        return err->kind == ERROR_INTERNAL && clock_steady() - *since < DISK_PATIENCE_MS;
    }
    look->watch->log_unreadable_since = 0;
    *busy |= more > 0 && (ended || *sent - before >= LIMIT_CHUNK);
    return more;
}

/* Once for each run. */
static void learn_gpus(struct look *look, struct runs runs)
{
    struct learned_gpus devices =
        gpu_records_devices(look->arena, look->evidence.submission.folder, LIST_LAST(runs));
    const struct survey *survey =
        devices.count > 0 ? shared_state_read(look->worker->shared, SHARED_SURVEY, look->arena)
                          : NULL;
    struct error problem;

    if (!survey)
        return;
    look->watch->gpus_learned = runs.count;
    if (gpu_records_learn(look->arena, look->worker->agent, look->evidence.order, survey, devices,
                          &problem)
        < 0)
        put_up_with(look, "GPUs", &problem);
}

static int send_gpu_records(struct look *look, int64_t seat, struct runs runs, struct error *err)
{
    if (look->evidence.order->shape.gpus == 0)
        return 0;
    if (seat == 0 && look->watch->gpus_learned < runs.count)
        learn_gpus(look, runs);
    return gpu_records_send(look->arena, look->worker->client, look->watch->attempt_id, seat,
                            batch_seat(look->arena, look->evidence.submission.folder, seat),
                            runs.count, &look->watch->gpus_sent_ms[seat], err);
}

/* A job is final only when all of its log is stored. */
int look_report(struct look *look, struct report *report, bool *busy, struct error *err)
{
    int found = reach_verdict(look, report, err);

    if (found <= 0 || (report->stage == STAGE_ASSIGNED && !report->reason))
        return MIN(found, 0);
    const char *folder = look->evidence.submission.folder;
    bool ended = report->stage == STAGE_ENDED, whole = true;
    size_t seats = report->runs.count > 0 ? MAX(1, MIN(report->seats.count, LIMIT_PACK)) : 0;

    for (size_t i = 0; i < seats; i++) {
        struct seat_report *seat = i < report->seats.count ? &report->seats.items[i] : NULL;
        int more = send_log(look, (int64_t)i, ended || (seat && seat->outcome), busy, err);

        if (more < 0 || send_gpu_records(look, (int64_t)i, report->runs, err) < 0)
            return -1;
        if (more && seat)
            seat->outcome = OUTCOME_NONE;
        if (seat && !look->watch->end_reported[i])
            postmortem_of_seat(look->arena, batch_seat(look->arena, folder, (int64_t)i), seat);
        whole &= !more;
    }
    if (ended && whole)
        postmortem_of_attempt(look->arena, folder, report);
    return !ended || RULE("log-before-final-state", whole);
}
