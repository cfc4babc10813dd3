/* The state is worked out afresh on each call. attempt_state_of() picks one of three main cases:
 * the gate is purged, the script has not started, or the script has started. Within a case the
 * first branch that applies wins. The wrapper's exit record is believed unless the wrapper saw a
 * signal; then the scheduler says what happened. Last, an attempt whose run has ended is kept
 * running for as long as it may have unfinished children. */
#include "attempt/attempt_state.h"

#include <inttypes.h>
#include <string.h>

#include "attempt/children_outcome.h"
#include "attempt/stage.h"
#include "berth/base/clock.h"
#include "berth/base/limits.h"
#include "berth/base/rule.h"
#include "berth/base/utf8.h"
#include "berth/batch/render.h"
#include "berth/model/cause.h"

/* One listing can be late or cut short, so a job counts as gone only after several in a row lack
 * it. A started job must also have missed several heartbeats, of which there is one in each survey
 * interval. */
#define MISSES_IF_UNSURE 2
#define MISSES_UNTIL_GONE RULE("unlisted-job-ends", 3)
#define SILENT_POLLS_UNTIL_DEAD 4

struct context {
    struct arena *arena;
    const struct observed *observed;
    struct report *report;
    struct attempt_state *result;
};

static void conclude(const struct context *context, enum outcome outcome, const char *reason)
{
    context->report->stage = STAGE_ENDED;
    context->report->outcome = outcome;
    context->report->reason = reason;
}

static const char *with_detail(const struct context *context, const char *sentence)
{
    const char *detail = context->observed->listed->detail;

    return detail ? text_format(context->arena, "%s (%s)", sentence, detail) : sentence;
}

static const char *describe_status(struct arena *arena, int64_t code)
{
    const char *reason = text_format(arena, "exit status %" PRId64, code);

    if (code > 128 && code < 128 + 32)
        return text_format(arena, "%s (%s)", reason, strsignal((int)code - 128));
    return code == 0 ? NULL : reason;
}

static void conclude_by_status(const struct context *context, int64_t code)
{
    context->report->exit_code = code;
    conclude(context, code == 0 ? OUTCOME_SUCCEEDED : OUTCOME_FAILED,
             describe_status(context->arena, code));
}

/* The job's time limit at the scheduler, or 0 if the listing does not say. If Slurm has only
 * rounded the order's limit up to whole minutes, this returns the order's limit. */
static int64_t scheduler_limit(const struct observed *observed)
{
    int64_t limit = observed->listed ? observed->listed->time_s : 0;
    int64_t ordered = observed->order->shape->time_s;

    return limit == DIVIDE_UP(ordered, 60) * 60 ? ordered : limit;
}

static const char *limit_of(const struct context *context)
{
    int64_t limit = scheduler_limit(context->observed);

    return format_duration(context->arena, limit ? limit : context->observed->order->shape->time_s);
}

/* How RUN ended, if its exit record names the cause: the warning of its time limit, or a requeue or
 * cancel by its own script. For any other run the outcome is OUTCOME_NONE. */
static struct own_end end_by_wrapper(const struct context *context, const struct gate_run *run)
{
    switch (run->end) {
    case END_WARNED:
        return (struct own_end){ OUTCOME_TIMEOUT,
                                 text_format(context->arena,
                                             "stopped on the warning of its time limit of %s",
                                             limit_of(context)),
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

static void conclude_as(const struct context *context, const struct own_end *end)
{
    conclude(context, end->outcome, end->reason);
    context->report->exit_code = end->exit_code;
    context->report->cause = end->cause;
}

/* The script has not started. */

static void report_ended_early(const struct context *context, const struct scheduler_job *listed)
{
    if (listed->state == LISTED_CANCELLED)
        conclude(context, OUTCOME_CANCELLED, with_detail(context, "cancelled on the cluster"));
    else if (context->observed->gate.unstaged)
        conclude(context, OUTCOME_RETURNED, "its files were removed while it waited");
    else if (listed->exit_code == EXIT_NO_SPACE)
        conclude(context, OUTCOME_RETURNED, "the disk of the agent's work_dir was full");
    else if (listed->exit_code == EXIT_PURGED)
        conclude(context, OUTCOME_RETURNED,
                 "files of its environment or its data were removed while it waited");
    else if (listed->exit_code == EXIT_OTHER_PROCESSOR)
        conclude(
            context, OUTCOME_DECLINED,
            "its nodes have another kind of processor than the one that built its environment");
    else if (listed->state == LISTED_EVICTED)
        conclude(context, OUTCOME_RETURNED,
                 with_detail(context, "it lost its node before it started"));
    else if (listed->state == LISTED_TIMEOUT)
        conclude(context, OUTCOME_DECLINED,
                 text_format(context->arena,
                             "its time limit of %s ran out before the script started; ask for "
                             "more with --time",
                             limit_of(context)));
    else if (listed->state == LISTED_OUT_OF_MEMORY)
        conclude(context, OUTCOME_DECLINED,
                 "it ran out of memory before the script started; ask for more with --mem");
    else
        conclude(context, OUTCOME_DECLINED,
                 with_detail(context,
                             "it ended before the script started; compute nodes must be able "
                             "to write in the agent's work_dir"));
}

static void report_unstarted(const struct context *context)
{
    const struct observed *observed = context->observed;
    const struct submission *submission = &observed->submission;
    const struct scheduler_job *listed = observed->listed;
    bool unsure = submission->phase == PHASE_UNSURE;

    if (observed->order->want != WANT_RUN)
        conclude(context, OUTCOME_WITHDRAWN, NULL);
    else if (submission->phase == PHASE_REFUSED)
        conclude_as(context,
                    &(struct own_end){ submission->cause ? OUTCOME_RETURNED : OUTCOME_DECLINED,
                                       submission->reason, submission->cause, NONE });
    else if (observed->gate.left_ms)
        conclude(context, OUTCOME_RETURNED,
                 "the scheduler started it, but Berth did not confirm in time that it may run");
    else if (listed && listed->state == LISTED_HOPELESS)
        conclude(context, OUTCOME_DECLINED,
                 with_detail(context, "the scheduler would never start it"));
    else if (listed && listed->stranded)
        conclude(context, OUTCOME_RETURNED,
                 with_detail(context, "the scheduler could not start it"));
    else if (observed->gate.closed) /* an agent closed it, and died before saving its report */
        conclude(context, OUTCOME_RETURNED, submission->reason);
    else if (listed && scheduler_job_has_ended(listed))
        report_ended_early(context, listed);
    else if (observed->misses >= (unsure ? MISSES_IF_UNSURE : MISSES_UNTIL_GONE))
        conclude(context, OUTCOME_RETURNED,
                 unsure ? submission->reason : "it vanished from the scheduler's queue");
    else if (listed || submission->phase == PHASE_ACCEPTED || observed->order->submitted
             || observed->gate.arrived_ms)
        context->report->stage = STAGE_QUEUED;
    else
        context->report->reason = submission->reason;

    if (context->report->stage == STAGE_QUEUED && listed && listed->state == LISTED_PENDING)
        context->report->reason = listed->detail;
    context->result->needs_listing = unsure && !listed;
}

/* A missing gate cannot be closed, and may only be hidden from us, as by an unmount. So the job is
 * returned for another attempt only if the scheduler showed it still waiting, and then showed it
 * cancelled without a start. */
static void report_purged(const struct context *context)
{
    const struct observed *observed = context->observed;
    const struct scheduler_job *listed = observed->listed;
    const char *reason = text_format(context->arena, "%s was removed", observed->submission.gate);
    bool ended = listed && scheduler_job_has_ended(listed);

    if (ended && observed->waited_since_purge && listed->state == LISTED_CANCELLED
        && listed->elapsed_s <= 0) {
        conclude(context, OUTCOME_RETURNED, reason);
    } else if (ended || observed->misses >= MISSES_UNTIL_GONE) {
        conclude(context, observed->order->want == WANT_STOP ? OUTCOME_CANCELLED : OUTCOME_LOST,
                 reason);
    } else {
        context->result->needs_removal =
            observed->waited_since_purge && listed && listed->state <= LISTED_HOPELESS;
        context->result->needs_listing = true;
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

static void report_by_scheduler(const struct context *context, const struct gate_run *last,
                                const struct scheduler_job *listed)
{
    int64_t code = last->exit_code == NONE ? listed->exit_code : last->exit_code;

    context->report->exit_code = last->exit_code;
    context->report->cause = cause_of(listed);
    if (listed->state == LISTED_TIMEOUT)
        conclude(context, OUTCOME_TIMEOUT,
                 text_format(context->arena, "reached its time limit of %s", limit_of(context)));
    else if (listed->state == LISTED_CANCELLED)
        conclude(context, OUTCOME_CANCELLED, with_detail(context, "cancelled on the cluster"));
    else if (listed->state == LISTED_OUT_OF_MEMORY)
        conclude(context, OUTCOME_FAILED,
                 with_detail(context, "the scheduler says it ran out of memory"));
    else if (listed->state == LISTED_EVICTED)
        conclude(context, OUTCOME_FAILED, with_detail(context, "it lost its node"));
    else if (code == 0 && listed->restarts > last->restarts) /* the gate refused this launch */
        conclude(context, OUTCOME_LOST, "it was requeued, and did not start again");
    else if (code == NONE)
        conclude(context, OUTCOME_LOST, "it ended without an exit status");
    else
        conclude_by_status(context, code);
}

static void report_started(const struct context *context, const struct gate_run *last)
{
    const struct observed *observed = context->observed;
    const struct scheduler_job *listed = observed->listed;
    struct report *report = context->report;
    bool exited = last->exit_code != NONE, gone = observed->misses >= MISSES_UNTIL_GONE;
    bool requeued = listed && listed->restarts > last->restarts;

    struct own_end own = end_by_wrapper(context, last);

    report->stage = STAGE_RUNNING;
    if (own.outcome != OUTCOME_NONE) {
        conclude_as(context, &own);
    } else if (exited
               && (RULE("scheduler-explains-signal", last->end == END_BY_ITSELF)
                   || (gone && last->exit_code != 0 && observed->order->want != WANT_STOP))) {
        conclude_by_status(context, last->exit_code);
    } else if (observed->order->want == WANT_STOP && (exited || requeued)) {
        report->exit_code = last->exit_code;
        conclude(context, OUTCOME_CANCELLED, NULL);
    } else if (!exited && listed && listed->state == LISTED_EXITED && listed->exit_code == 0
               && !requeued) {
        /* The listed status 0 may be that of a second launch, which the gate refused while the
         * first launch is still running. */
        if (observed->silent_polls >= SILENT_POLLS_UNTIL_DEAD)
            conclude(context, OUTCOME_LOST,
                     "the scheduler calls it done, but it left no exit status");
    } else if (listed && scheduler_job_has_ended(listed)) {
        report_by_scheduler(context, last, listed);
    } else if (requeued && listed->stranded
               && (exited || observed->silent_polls >= SILENT_POLLS_UNTIL_DEAD)) {
        report->exit_code = last->exit_code;
        conclude(context, OUTCOME_LOST,
                 with_detail(context, "the scheduler could not start it again"));
    } else if (requeued) {
        report->stage = STAGE_QUEUED;
        report->reason = with_detail(context, "requeued by the scheduler");
    } else if (gone
               && (exited
                   || RULE("heartbeat-keeps-alive",
                           observed->silent_polls >= SILENT_POLLS_UNTIL_DEAD))) {
        report->exit_code = last->exit_code; /* 0 after a signal may be a checkpoint, not success */
        conclude(context, OUTCOME_LOST,
                 "the scheduler no longer knows it, and cannot say how it ended");
    } else {
        context->result->needs_listing = exited;
    }
}

/* A run that left no exit record lasted as long as the scheduler says, or until its last heartbeat
 * if that is later. */
static void list_runs(const struct context *context)
{
    const struct observed *observed = context->observed;
    const struct scheduler_job *listed = observed->listed;
    struct report *report = context->report;

    FOR_EACH (gate_run, observed->gate.runs) {
        struct run run = { (int64_t)report->runs.count, gate_run->node, gate_run->started_ms,
                           gate_run->alive_ms };
        bool unrecorded = gate_run == LIST_LAST(observed->gate.runs) && gate_run->exit_code == NONE;

        if (unrecorded && report->stage == STAGE_RUNNING)
            run.ended_ms = 0;
        else if (unrecorded && listed && listed->restarts == gate_run->restarts
                 && listed->elapsed_s != NONE)
            run.ended_ms = MAX(run.ended_ms,
                               run.started_ms + MIN(listed->elapsed_s, LIMIT_TIME_S) * SECOND_MS);
        report->scheduler_id = text_or(gate_run->scheduler_id, report->scheduler_id);
        LIST_ADD(context->arena, report->runs, run);
    }
}

/* A task that was ended by a signal to the whole pack shares the attempt's outcome. */
static struct seat_report seat_report_of(const struct context *context, const struct gate_run *end,
                                         bool stop)
{
    struct seat_report seat = { .exit_code = end->exit_code,
                                .ended_ms = end->alive_ms,
                                .summary = end->summary };
    struct own_end own = end_by_wrapper(context, end);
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
        seat.reason = describe_status(context->arena, end->exit_code);
    }
    return seat;
}

static void list_seats(const struct context *context)
{
    const struct observed *observed = context->observed;
    struct arena *arena = context->arena;

    for (size_t i = 0; i < observed->seats.count; i++) {
        const char *folder = batch_seat(arena, observed->submission.folder, (int64_t)i);
        bool stop = i < observed->order->seats.count && observed->order->seats.items[i].stop;

        LIST_ADD(arena, context->report->seats,
                 seat_report_of(context, &observed->seats.items[i], stop));
        LIST_LAST(context->report->seats)->folder = text_format(arena, "%s/work", folder);
    }
}

/* The attempt's children. */

/* Whether we are sure to know all children: the wrapper saw none as it ended, or the listing is
 * from after the run's end. A listing that lacks the job itself may be cut short. END is the exit
 * record of a seat or of a single job, or NULL. */
static bool knows_all_children(const struct observed *observed, const struct gate_run *end)
{
    const struct scheduler_job *listed = observed->listed;
    const struct gate_run *last =
        observed->gate.runs.count > 0 ? LIST_LAST(observed->gate.runs) : NULL;
    bool has_record = end && end->exit_code != NONE;
    bool exited = has_record || (last && last->exit_code != NONE);

    if (has_record && end->sent == SENT_NONE)
        return true;
    if (!listed)
        return observed->has_listing && observed->misses >= MISSES_UNTIL_GONE
               && (!exited || observed->silent_polls > 0);
    return scheduler_job_has_ended(listed) || (last && listed->restarts > last->restarts)
           || (exited && observed->listed_since_end);
}

/* Returns whether the seat's job must still wait for its children. Asks for a listing if one could
 * end that wait. */
static bool awaits_children(const struct context *context, const struct parent *parent,
                            const struct gate_run *end)
{
    bool knows_all = knows_all_children(context->observed, end);
    bool any_left = children_unfinished(&context->observed->children, parent->seat) > 0;

    context->result->needs_listing |= !knows_all || (any_left && parent->is_cancelled);
    return !knows_all || any_left;
}

/* Returns whether any task of the pack waits for its children. A task without an outcome of its own
 * is considered only once the whole pack has ended. */
static bool apply_children_to_seats(const struct context *context)
{
    const struct observed *observed = context->observed;
    const struct order *order = observed->order;
    bool any_waits = false;

    for (size_t i = 0; i < observed->seats.count; i++) {
        struct seat_report *seat = &context->report->seats.items[i];
        struct parent parent = {
            (int64_t)i,
            order->job_summary.name,
            seat->ended_ms,
            order->want == WANT_STOP || (i < order->seats.count && order->seats.items[i].stop),
            { seat->outcome, seat->reason, seat->cause, seat->exit_code },
        };

        if (seat->outcome == OUTCOME_NONE && context->report->stage != STAGE_ENDED)
            continue;
        if (awaits_children(context, &parent, &observed->seats.items[i])) {
            *seat = (struct seat_report){ .folder = seat->folder, .exit_code = NONE };
            any_waits = true;
            continue;
        }
        struct own_end end = children_outcome(context->arena, &observed->children, &parent);

        seat->outcome = end.outcome;
        seat->reason = end.reason;
        seat->cause = end.cause;
        seat->exit_code = end.exit_code;
    }
    return any_waits;
}

/* Reports an attempt as running although its own run has ended. With SHOWS_FAILURE the report keeps
 * the exit code and the cause, from which the server can tell that it will retry the job. */
static void keep_running(const struct context *context, const struct own_end *end,
                         bool shows_failure)
{
    const struct known_children *children = &context->observed->children;
    int64_t count = children_unfinished(children, NONE);
    struct report *report = context->report;

    context->result->own_end = *end;
    report->stage = STAGE_RUNNING;
    report->outcome = OUTCOME_NONE;
    report->exit_code = shows_failure && end->outcome == OUTCOME_FAILED ? end->exit_code : NONE;
    report->cause = shows_failure ? end->cause : NULL;
    report->reason =
        count == 0 ? "its script has ended; waits for the scheduler to say if it sent other jobs"
                   : text_format(context->arena, "waits for %s%s that it sent",
                                 children->list.count < LIMIT_PAGE ? "" : "at least ",
                                 text_counted(context->arena, count, "job"));
}

static void apply_children(const struct context *context)
{
    const struct observed *observed = context->observed;
    const struct report *report = context->report;
    const struct gate_run *last =
        observed->gate.runs.count > 0 ? LIST_LAST(observed->gate.runs) : NULL;
    bool ended = report->stage == STAGE_ENDED && !outcome_never_ran(report->outcome);
    struct parent parent = {
        0,
        observed->order->job_summary.name,
        last ? last->alive_ms : 0,
        observed->order->want == WANT_STOP,
        { report->outcome, report->reason, report->cause, report->exit_code },
    };

    if (observed->order->pack > 1) {
        bool any_waits = apply_children_to_seats(context);

        if (ended && (any_waits || children_unfinished(&observed->children, NONE) > 0))
            keep_running(context, &parent.end, false);
    } else if (ended && awaits_children(context, &parent, last)) {
        keep_running(context, &parent.end,
                     knows_all_children(observed, last)
                         && !children_continue(&observed->children, &parent));
    } else if (ended) {
        struct own_end end = children_outcome(context->arena, &observed->children, &parent);

        conclude_as(context, &end);
    }
}

static void list_children(const struct context *context)
{
    FOR_EACH (child, context->observed->children.list)
        LIST_ADD(context->arena, context->report->children,
                 { child->seat, child->job.id, child->job.name, job_state_names[child->job.state],
                   child->job.exit_code });
}

/* Reports how long the wrapper waited at the gate. A wrapper that never gets through leaves as soon
 * as the gate is closed, so its wait ends with the attempt. */
static void report_gate_wait(const struct context *context)
{
    const struct gate *gate = &context->observed->gate;
    struct report *report = context->report;
    int64_t until = gate->runs.count > 0           ? gate->runs.items[0].started_ms
                    : gate->left_ms                ? gate->left_ms
                    : report->stage == STAGE_ENDED ? context->observed->now
                                                   : 0;

    report->arrived = gate->arrived_ms > 0;
    if (report->arrived && until > gate->arrived_ms)
        report->gate_ms = MIN(until - gate->arrived_ms, GATE_WAIT_S * SECOND_MS);
}

struct attempt_state attempt_state_of(struct arena *arena, const struct observed *observed)
{
    const struct submission *submission = &observed->submission;
    struct attempt_state result = { .report = { observed->order->attempt_id, .exit_code = NONE } };
    struct context context = { arena, observed, &result.report, &result };
    struct report *report = &result.report;

    if (submission->phase == PHASE_UNSENT)
        conclude_as(&context, &(struct own_end){ submission->outcome, submission->reason,
                                                 submission->cause, NONE });
    else if (observed->children.own_end.outcome != OUTCOME_NONE)
        conclude_as(&context, &observed->children.own_end);
    else if (RULE("purged-gate-proves-nothing", observed->gate.purged))
        report_purged(&context);
    else if (observed->gate.runs.count == 0)
        report_unstarted(&context);
    else
        report_started(&context, LIST_LAST(observed->gate.runs));

    report->scheduler_id = observed->listed ? observed->listed->id : submission->scheduler_id;
    report->time_s = scheduler_limit(observed);
    report->folder = submission->phase == PHASE_UNSENT
                         ? NULL
                         : text_format(arena, "%s/work", submission->folder);
    if (report->reason)
        report->reason = utf8_cut(arena, utf8_printable(arena, report->reason), LIMIT_REASON);
    if (observed->gate.runs.count > 0)
        report->summary = LIST_LAST(observed->gate.runs)->summary;
    list_runs(&context);
    list_seats(&context);
    report_gate_wait(&context);
    list_children(&context);
    if (observed->may_have_children)
        apply_children(&context);
    return result;
}
