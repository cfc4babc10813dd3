#include "attempt/attempt_state.h"

#include <inttypes.h>
#include <string.h>

#include "attempt/children_verdict.h"
#include "berth/base/clock.h"
#include "berth/base/limits.h"
#include "berth/base/rule.h"
#include "berth/base/utf8.h"
#include "berth/batch/render.h"
#include "berth/model/cause.h"

/* One listing can be late or cut short. And a job is lost only when its wrapper, which gives a
 * sign of life once per poll, has been silent too. */
#define MISSES_IF_UNSURE 2
#define MISSES_UNTIL_GONE RULE("unlisted-job-ends", 3)
#define SILENCES_UNTIL_DEAD 4

#define EXIT_NO_SPACE 75 /* of a wrapper that could not pass the gate, nor write down why */

struct hearing {
    struct arena *arena;
    const struct evidence *evidence;
    struct report *report;
    struct verdict *verdict;
};

static void conclude(const struct hearing *hearing, enum outcome outcome, const char *reason)
{
    hearing->report->stage = STAGE_ENDED;
    hearing->report->outcome = outcome;
    hearing->report->reason = reason;
}

static const char *with_detail(const struct hearing *hearing, const char *sentence)
{
    const char *detail = hearing->evidence->listed->detail;

    return detail ? text_format(hearing->arena, "%s (%s)", sentence, detail) : sentence;
}

static const char *describe_status(struct arena *arena, int64_t code)
{
    const char *reason = text_format(arena, "exit status %" PRId64, code);

    if (code > 128 && code < 128 + 32)
        return text_format(arena, "%s (%s)", reason, strsignal((int)code - 128));
    return code == 0 ? NULL : reason;
}

static void conclude_by_status(const struct hearing *hearing, int64_t code)
{
    hearing->report->exit_code = code;
    conclude(hearing, code == 0 ? OUTCOME_SUCCEEDED : OUTCOME_FAILED,
             describe_status(hearing->arena, code));
}

/* The limit that the scheduler holds, or 0 if it does not say. Slurm rounds up to minutes. */
static int64_t held_limit(const struct evidence *evidence)
{
    int64_t held = evidence->listed ? evidence->listed->time_s : 0;
    int64_t ordered = evidence->order->shape.time_s;

    return held == DIVIDE_UP(ordered, 60) * 60 ? ordered : held;
}

static const char *limit_of(const struct hearing *hearing)
{
    int64_t held = held_limit(hearing->evidence);

    return format_duration(hearing->arena, held ? held : hearing->evidence->order->shape.time_s);
}

/* The end of a run that the scheduler has no part in; or no outcome. */
static struct own_end end_by_wrapper(const struct hearing *hearing, const struct gate_run *run)
{
    switch (run->end) {
    case END_WARNED:
        return (struct own_end){ OUTCOME_TIMEOUT,
                                 text_format(hearing->arena,
                                             "stopped on the warning of its time limit of %s",
                                             limit_of(hearing)),
                                 CAUSE_TIME_LIMIT, run->exit_code };
    case END_REQUEUED:
        return (struct own_end){ OUTCOME_FAILED, "it requeued itself", CAUSE_REQUEUED,
                                 run->exit_code };
    case END_CANCELLED:
        return (struct own_end){ OUTCOME_CANCELLED, "it cancelled itself", NULL, run->exit_code };
    default:
        return (struct own_end){ OUTCOME_NONE };
    }
}

static void conclude_as(const struct hearing *hearing, const struct own_end *end)
{
    conclude(hearing, end->outcome, end->reason);
    hearing->report->exit_code = end->exit_code;
    hearing->report->cause = end->cause;
}

/* The script has not started. */

static void judge_ended_early(const struct hearing *hearing, const struct scheduler_job *listed)
{
    if (listed->state == LISTED_CANCELLED)
        conclude(hearing, OUTCOME_CANCELLED, with_detail(hearing, "cancelled on the cluster"));
    else if (hearing->evidence->gate.unstaged)
        conclude(hearing, OUTCOME_RETURNED, "its files were removed while it waited");
    else if (listed->exit_code == EXIT_NO_SPACE)
        conclude(hearing, OUTCOME_RETURNED, "the disk of the agent's work_dir was full");
    else if (listed->state == LISTED_EVICTED)
        conclude(hearing, OUTCOME_RETURNED,
                 with_detail(hearing, "it lost its node before it started"));
    else if (listed->state == LISTED_TIMEOUT)
        conclude(hearing, OUTCOME_DECLINED,
                 text_format(hearing->arena,
                             "its time limit of %s ran out before the script started; ask for "
                             "more with --time",
                             limit_of(hearing)));
    else if (listed->state == LISTED_OUT_OF_MEMORY)
        conclude(hearing, OUTCOME_DECLINED,
                 "it ran out of memory before the script started; ask for more with --mem");
    else
        conclude(hearing, OUTCOME_DECLINED,
                 with_detail(hearing,
                             "it ended before the script started; compute nodes must be able "
                             "to write in the agent's work_dir"));
}

static void judge_unstarted(const struct hearing *hearing)
{
    const struct evidence *evidence = hearing->evidence;
    const struct submission *submission = &evidence->submission;
    const struct scheduler_job *listed = evidence->listed;
    bool unsure = submission->phase == PHASE_UNSURE;

    if (evidence->order->want != WANT_RUN)
        conclude(hearing, OUTCOME_WITHDRAWN, NULL);
    else if (submission->phase == PHASE_REFUSED)
        conclude_as(hearing,
                    &(struct own_end){ submission->cause ? OUTCOME_RETURNED : OUTCOME_DECLINED,
                                       submission->reason, submission->cause, NONE });
    else if (evidence->gate.left_ms)
        conclude(hearing, OUTCOME_RETURNED, "its turn came, but no permit reached it in time");
    else if (listed && listed->state == LISTED_HOPELESS)
        conclude(hearing, OUTCOME_DECLINED,
                 with_detail(hearing, "the scheduler would never start it"));
    else if (listed && listed->stranded)
        conclude(hearing, OUTCOME_RETURNED,
                 with_detail(hearing, "the scheduler could not start it"));
    else if (evidence->gate.closed) /* we closed it, and were killed before we wrote down why */
        conclude(hearing, OUTCOME_RETURNED, submission->reason);
    else if (listed && scheduler_job_has_ended(listed))
        judge_ended_early(hearing, listed);
    else if (evidence->misses >= (unsure ? MISSES_IF_UNSURE : MISSES_UNTIL_GONE))
        conclude(hearing, OUTCOME_RETURNED,
                 unsure ? submission->reason : "it vanished from the scheduler's queue");
    else if (listed || submission->phase == PHASE_ACCEPTED || evidence->order->submitted
             || evidence->gate.arrived_ms)
        hearing->report->stage = STAGE_QUEUED;
    else
        hearing->report->reason = submission->reason;

    if (hearing->report->stage == STAGE_QUEUED && listed && listed->state == LISTED_PENDING)
        hearing->report->reason = listed->detail;
    hearing->verdict->needs_listing = unsure && !listed;
}

/* The gate cannot be closed, and may only be hidden from us, as by an unmount. So the job goes back
 * only if the scheduler itself shows that it waited, and then that it left without starting. */
static void judge_purged(const struct hearing *hearing)
{
    const struct evidence *evidence = hearing->evidence;
    const struct scheduler_job *listed = evidence->listed;
    const char *reason = text_format(hearing->arena, "%s was removed", evidence->submission.gate);
    bool ended = listed && scheduler_job_has_ended(listed);

    if (ended && evidence->waited_since_purge && listed->state == LISTED_CANCELLED
        && listed->elapsed_s <= 0) {
        conclude(hearing, OUTCOME_RETURNED, reason);
    } else if (ended || evidence->misses >= MISSES_UNTIL_GONE) {
        conclude(hearing, evidence->order->want == WANT_STOP ? OUTCOME_CANCELLED : OUTCOME_LOST,
                 reason);
    } else {
        hearing->verdict->needs_removal =
            evidence->waited_since_purge && listed && listed->state <= LISTED_HOPELESS;
        hearing->verdict->needs_listing = true;
    }
}

/* The script has started. */

static const char *cause_of(const struct scheduler_job *listed)
{
    switch (listed->state) {
    case LISTED_TIMEOUT:
        return CAUSE_TIME_LIMIT;
    case LISTED_OUT_OF_MEMORY:
        return CAUSE_HOST_OOM;
    case LISTED_EVICTED:
        return text_equal(listed->detail, "PREEMPTED") ? CAUSE_PREEMPTED : CAUSE_NODE_FAILURE;
    default:
        return NULL;
    }
}

static void judge_by_scheduler(const struct hearing *hearing, const struct gate_run *last,
                               const struct scheduler_job *listed)
{
    int64_t code = last->exit_code == NONE ? listed->exit_code : last->exit_code;

    hearing->report->exit_code = last->exit_code;
    hearing->report->cause = cause_of(listed);
    if (listed->state == LISTED_TIMEOUT)
        conclude(hearing, OUTCOME_TIMEOUT,
                 text_format(hearing->arena, "reached its time limit of %s", limit_of(hearing)));
    else if (listed->state == LISTED_CANCELLED)
        conclude(hearing, OUTCOME_CANCELLED, with_detail(hearing, "cancelled on the cluster"));
    else if (listed->state == LISTED_OUT_OF_MEMORY)
        conclude(hearing, OUTCOME_FAILED,
                 with_detail(hearing, "the scheduler says it ran out of memory"));
    else if (listed->state == LISTED_EVICTED)
        conclude(hearing, OUTCOME_FAILED, with_detail(hearing, "it lost its node"));
    else if (code == 0 && listed->restarts > last->restarts) /* that of a wrapper turned away */
        conclude(hearing, OUTCOME_LOST, "it was requeued, and did not start again");
    else if (code == NONE)
        conclude(hearing, OUTCOME_LOST, "it ended without an exit status");
    else
        conclude_by_status(hearing, code);
}

static void judge_started(const struct hearing *hearing, const struct gate_run *last)
{
    const struct evidence *evidence = hearing->evidence;
    const struct scheduler_job *listed = evidence->listed;
    struct report *report = hearing->report;
    bool exited = last->exit_code != NONE, gone = evidence->misses >= MISSES_UNTIL_GONE;
    bool requeued = listed && listed->restarts > last->restarts;

    struct own_end own = end_by_wrapper(hearing, last);

    report->stage = STAGE_RUNNING;
    if (own.outcome != OUTCOME_NONE) {
        conclude_as(hearing, &own);
    } else if (exited
               && (RULE("scheduler-explains-signal", last->end == END_BY_ITSELF)
                   || (gone && last->exit_code != 0 && evidence->order->want != WANT_STOP))) {
        conclude_by_status(hearing, last->exit_code);
    } else if (evidence->order->want == WANT_STOP && (exited || requeued)) {
        report->exit_code = last->exit_code;
        conclude(hearing, OUTCOME_CANCELLED, NULL);
    } else if (!exited && listed && listed->state == LISTED_EXITED && listed->exit_code == 0
               && !requeued) {
        /* That may be the status of a second launch, which the gate has turned away. */
        if (evidence->silences >= SILENCES_UNTIL_DEAD)
            conclude(hearing, OUTCOME_LOST,
                     "the scheduler calls it done, but it left no exit status");
    } else if (listed && scheduler_job_has_ended(listed)) {
        judge_by_scheduler(hearing, last, listed);
    } else if (requeued && listed->stranded
               && (exited || evidence->silences >= SILENCES_UNTIL_DEAD)) {
        report->exit_code = last->exit_code;
        conclude(hearing, OUTCOME_LOST,
                 with_detail(hearing, "the scheduler could not start it again"));
    } else if (requeued) {
        report->stage = STAGE_QUEUED;
        report->reason = with_detail(hearing, "requeued by the scheduler");
    } else if (gone
               && (exited
                   || RULE("heartbeat-keeps-alive", evidence->silences >= SILENCES_UNTIL_DEAD))) {
        report->exit_code = last->exit_code; /* 0 after a signal may be a checkpoint, not success */
        conclude(hearing, OUTCOME_LOST,
                 "the scheduler no longer knows it, and cannot say how it ended");
    } else {
        hearing->verdict->needs_listing = exited;
    }
}

/* A run that left no exit record lasted as long as the scheduler says, or to its last
 * sign of life. */
static void list_runs(const struct hearing *hearing)
{
    const struct evidence *evidence = hearing->evidence;
    const struct scheduler_job *listed = evidence->listed;
    struct report *report = hearing->report;

    FOR_EACH (gate_run, evidence->gate.runs) {
        struct run run = { (int64_t)report->runs.count, gate_run->node, gate_run->started_ms,
                           gate_run->alive_ms };
        bool unrecorded = gate_run == LIST_LAST(evidence->gate.runs) && gate_run->exit_code == NONE;

        if (unrecorded && report->stage == STAGE_RUNNING)
            run.ended_ms = 0;
        else if (unrecorded && listed && listed->restarts == gate_run->restarts
                 && listed->elapsed_s != NONE)
            run.ended_ms = MAX(run.ended_ms,
                               run.started_ms + MIN(listed->elapsed_s, LIMIT_TIME_S) * SECOND_MS);
        report->scheduler_id = text_or(gate_run->scheduler_id, report->scheduler_id);
        LIST_ADD(hearing->arena, report->runs, run);
    }
}

/* A task that was ended by a signal to the whole pack shares the attempt's outcome. */
static struct seat_report judge_seat(const struct hearing *hearing, const struct gate_run *end,
                                     bool stop)
{
    struct seat_report seat = { .exit_code = end->exit_code,
                                .ended_ms = end->alive_ms,
                                .summary = end->summary };
    struct own_end own = end_by_wrapper(hearing, end);
    bool signalled = end->end == END_SIGNALLED;

    if (end->exit_code == NONE || (signalled && !stop))
        return (struct seat_report){ .exit_code = NONE };
    if (stop && (signalled || end->exit_code != 0)) {
        seat.outcome = OUTCOME_CANCELLED;
    } else if (own.outcome != OUTCOME_NONE) {
        seat.outcome = own.outcome;
        seat.cause = own.cause;
        seat.reason = own.reason;
    } else {
        seat.outcome = end->exit_code == 0 ? OUTCOME_SUCCEEDED : OUTCOME_FAILED;
        seat.reason = describe_status(hearing->arena, end->exit_code);
    }
    return seat;
}

static void list_seats(const struct hearing *hearing)
{
    const struct evidence *evidence = hearing->evidence;
    struct arena *arena = hearing->arena;

    for (size_t i = 0; i < evidence->seats.count; i++) {
        const char *folder = batch_seat(arena, evidence->submission.folder, (int64_t)i);
        bool stop = i < evidence->order->seats.count && evidence->order->seats.items[i].stop;

        LIST_ADD(arena, hearing->report->seats,
                 judge_seat(hearing, &evidence->seats.items[i], stop));
        LIST_LAST(hearing->report->seats)->folder = text_format(arena, "%s/work", folder);
    }
}

/* Its children. */

/* Whether no child can be unknown to us: the wrapper saw none as it ended, or the listing is from
 * after that. A listing that lacks the job itself may be cut short. END is the exit record of a
 * seat or of a single job, or NULL. */
static bool knows_all_children(const struct evidence *evidence, const struct gate_run *end)
{
    const struct scheduler_job *listed = evidence->listed;
    const struct gate_run *last =
        evidence->gate.runs.count > 0 ? LIST_LAST(evidence->gate.runs) : NULL;
    bool has_record = end && end->exit_code != NONE;
    bool exited = has_record || (last && last->exit_code != NONE);

    if (has_record && end->sent == SENT_NONE)
        return true;
    if (!listed)
        return evidence->has_listing && evidence->misses >= MISSES_UNTIL_GONE
               && (!exited || evidence->silences > 0);
    return scheduler_job_has_ended(listed) || (last && listed->restarts > last->restarts)
           || (exited && evidence->listed_since_end);
}

/* Returns whether the seat's job must still wait. If so it asks for a listing, where one helps. */
static bool awaits_children(const struct hearing *hearing, const struct parent *parent,
                            const struct gate_run *end)
{
    bool knows_all = knows_all_children(hearing->evidence, end);
    bool any_left = children_unfinished(&hearing->evidence->children, parent->seat) > 0;

    hearing->verdict->needs_listing |= !knows_all || (any_left && parent->is_cancelled);
    return !knows_all || any_left;
}

/* A task that has no outcome of its own waits with the whole pack. Returns whether any waits. */
static bool judge_seats_by_children(const struct hearing *hearing)
{
    const struct evidence *evidence = hearing->evidence;
    const struct order *order = evidence->order;
    bool any_waits = false;

    for (size_t i = 0; i < evidence->seats.count; i++) {
        struct seat_report *seat = &hearing->report->seats.items[i];
        struct parent parent = {
            (int64_t)i,
            order->job_summary.name,
            seat->ended_ms,
            order->want == WANT_STOP || (i < order->seats.count && order->seats.items[i].stop),
            { seat->outcome, seat->reason, seat->cause, seat->exit_code },
        };

        if (seat->outcome == OUTCOME_NONE && hearing->report->stage != STAGE_ENDED)
            continue;
        if (awaits_children(hearing, &parent, &evidence->seats.items[i])) {
            *seat = (struct seat_report){ .folder = seat->folder, .exit_code = NONE };
            any_waits = true;
            continue;
        }
        struct own_end end = children_verdict(hearing->arena, &evidence->children, &parent);

        seat->outcome = end.outcome;
        seat->reason = end.reason;
        seat->cause = end.cause;
        seat->exit_code = end.exit_code;
    }
    return any_waits;
}

/* The run has ended, and the attempt has not. If SHOWS_FAILURE, the exit code and the cause stay,
 * by which the server can tell that it will try the job again. */
static void keep_running(const struct hearing *hearing, const struct own_end *end,
                         bool shows_failure)
{
    const struct known_children *children = &hearing->evidence->children;
    int64_t count = children_unfinished(children, NONE);
    struct report *report = hearing->report;

    hearing->verdict->own_end = *end;
    report->stage = STAGE_RUNNING;
    report->outcome = OUTCOME_NONE;
    report->exit_code = shows_failure && end->outcome == OUTCOME_FAILED ? end->exit_code : NONE;
    report->cause = shows_failure ? end->cause : NULL;
    report->reason =
        count == 0 ? "its script has ended; waits for the scheduler to say if it sent other jobs"
                   : text_format(hearing->arena, "waits for %s%s that it sent",
                                 children->list.count < LIMIT_PAGE ? "" : "at least ",
                                 text_counted(hearing->arena, count, "job"));
}

static void judge_by_children(const struct hearing *hearing)
{
    const struct evidence *evidence = hearing->evidence;
    const struct report *report = hearing->report;
    const struct gate_run *last =
        evidence->gate.runs.count > 0 ? LIST_LAST(evidence->gate.runs) : NULL;
    bool ended = report->stage == STAGE_ENDED && !outcome_never_ran(report->outcome);
    struct parent parent = {
        0,
        evidence->order->job_summary.name,
        last ? last->alive_ms : 0,
        evidence->order->want == WANT_STOP,
        { report->outcome, report->reason, report->cause, report->exit_code },
    };

    if (evidence->order->pack > 1) {
        bool any_waits = judge_seats_by_children(hearing);

        if (ended && (any_waits || children_unfinished(&evidence->children, NONE) > 0))
            keep_running(hearing, &parent.end, false);
    } else if (ended && awaits_children(hearing, &parent, last)) {
        keep_running(hearing, &parent.end,
                     knows_all_children(evidence, last)
                         && !children_continue(&evidence->children, &parent));
    } else if (ended) {
        struct own_end end = children_verdict(hearing->arena, &evidence->children, &parent);

        conclude_as(hearing, &end);
    }
}

static void list_children(const struct hearing *hearing)
{
    FOR_EACH (child, hearing->evidence->children.list)
        LIST_ADD(hearing->arena, hearing->report->children,
                 { child->seat, child->job.id, child->job.name, job_state_names[child->job.state],
                   child->job.exit_code });
}

/* A wrapper that was turned away leaves as soon as its gate is closed. */
static void time_the_gate(const struct hearing *hearing)
{
    const struct gate *gate = &hearing->evidence->gate;
    struct report *report = hearing->report;
    int64_t until = gate->runs.count > 0           ? gate->runs.items[0].started_ms
                    : gate->left_ms                ? gate->left_ms
                    : report->stage == STAGE_ENDED ? hearing->evidence->now
                                                   : 0;

    report->arrived = gate->arrived_ms > 0;
    if (report->arrived && until > gate->arrived_ms)
        report->gate_ms = MIN(until - gate->arrived_ms, GATE_WAIT_S * SECOND_MS);
}

struct verdict judge(struct arena *arena, const struct evidence *evidence)
{
    const struct submission *submission = &evidence->submission;
    struct verdict verdict = { .report = { evidence->order->attempt_id, .exit_code = NONE } };
    struct hearing hearing = { arena, evidence, &verdict.report, &verdict };
    struct report *report = &verdict.report;

    if (submission->phase == PHASE_UNSENT)
        conclude_as(&hearing, &(struct own_end){ submission->outcome, submission->reason,
                                                 submission->cause, NONE });
    else if (evidence->children.own_end.outcome != OUTCOME_NONE)
        conclude_as(&hearing, &evidence->children.own_end);
    else if (RULE("purged-gate-proves-nothing", evidence->gate.purged))
        judge_purged(&hearing);
    else if (evidence->gate.runs.count == 0)
        judge_unstarted(&hearing);
    else
        judge_started(&hearing, LIST_LAST(evidence->gate.runs));

    report->scheduler_id = evidence->listed ? evidence->listed->id : submission->scheduler_id;
    report->time_s = held_limit(evidence);
    report->folder = submission->phase == PHASE_UNSENT
                         ? NULL
                         : text_format(arena, "%s/work", submission->folder);
    if (report->reason)
        report->reason = utf8_cut(arena, utf8_printable(arena, report->reason), LIMIT_REASON);
    if (evidence->gate.runs.count > 0)
        report->summary = LIST_LAST(evidence->gate.runs)->summary;
    list_runs(&hearing);
    list_seats(&hearing);
    time_the_gate(&hearing);
    list_children(&hearing);
    if (evidence->may_have_children)
        judge_by_children(&hearing);
    return verdict;
}
