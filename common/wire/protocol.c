#include "berth/wire/protocol.h"

#include <string.h>

#include "berth/base/clock.h"
#include "berth/base/crypto.h"
#include "berth/base/limits.h"

#define LAST_TIME_MS (INT64_C(1000) * 365 * DAY_MS)

const char *const want_names[] = { "run", "withdraw", "stop", NULL };
const char *const fetch_kind_names[] = { "results",    "named",       "outputs", "clean",
                                         "cache_size", "cache_clean", NULL };
const char *const stage_names[] = { "assigned", "queued", "running", "ended", NULL };
const char *const outcome_names[] = { "none", "succeeded", "failed",   "timeout",   "cancelled",
                                      "lost", "declined",  "returned", "withdrawn", NULL };

#define RECORD struct agent_instance
static const struct schema agent_instance_schema =
    SCHEMA(FIELD(protocol), FIELD(instance), FIELD(host));
#undef RECORD

#define RECORD struct seat_order
static const struct schema seat_order_schema =
    SCHEMA(FIELD(job_id), MAYBE_FIELD(task), FIELD(stop));
#undef RECORD

#define RECORD struct job_summary
static const struct schema job_summary_schema =
    SCHEMA(FIELD(user), FIELD(name), FIELD(project), FIELD(private), FIELD(submitted_ms));
#undef RECORD

#define RECORD struct order
const struct schema order_schema =
    SCHEMA(FIELD(attempt_id, .former_key = "token"), FIELD(job_id), ENUM_FIELD(want, want_names),
           FIELD(permit), FIELD(submitted), FIELD(rival), POINTER_FIELD(offer, offer_schema),
           POINTER_FIELD(shape, shape_schema), FIELD(group), MAYBE_FIELD(task), FIELD(tries),
           FIELD(pinned_folder, .former_key = "home"), FIELD(in_place), FIELD(resumed),
           FIELD(has_inputs), FIELD(is_large), FIELD(pack), LIST_FIELD(seats, seat_order_schema),
           RECORD_FIELD(job_summary, job_summary_schema, .former_key = "dossier"), FIELD(data),
           FIELD(placed_ms), FIELD(followed_until_ms), FIELD(log_request));
#undef RECORD

#define RECORD struct fetch_order
const struct schema fetch_order_schema =
    SCHEMA(FIELD(id), FIELD(attempt_id), FIELD(job_id), ENUM_FIELD(kind, fetch_kind_names),
           FIELD(patterns), FIELD(seat), FIELD(start), FIELD(folder), FIELD(job_has_ended),
           FIELD(attempt_has_ended));
#undef RECORD

#define RECORD struct fetch_result
const struct schema fetch_result_schema =
    SCHEMA(FIELD(digest), FIELD(archive_size), FIELD(files), FIELD(bytes), FIELD(left_out),
           FIELD(problem), RECORD_FIELD(credentials, credential_files_schema), FIELD(purged),
           FIELD(tree), FIELD(start), FIELD(missing), FIELD(in_place), MAYBE_FIELD(written_bytes),
           MAYBE_FIELD(inherited_bytes), FIELD(mask));
#undef RECORD

#define RECORD struct poll
const struct schema poll_schema =
    SCHEMA(RECORD_FIELD(sender, agent_instance_schema), FIELD(version), FIELD(epoch), FIELD(stamp),
           FIELD(since), FIELD(after));
#undef RECORD

#define RECORD struct peer_agent
const struct schema peer_agent_schema =
    SCHEMA(FIELD(id), FIELD(cluster), FIELD(owner), FIELD(shared));
#undef RECORD

#define RECORD struct epoch_info
const struct schema epoch_info_schema =
    SCHEMA(FIELD(lab), FIELD(epoch), FIELD(since), FIELD(now), FIELD(agent_id),
           LIST_FIELD(peers, peer_agent_schema, .former_key = "roster"));
#undef RECORD

#define RECORD struct orders
const struct schema orders_schema =
    SCHEMA(FIELD(version), FIELD(lease_s), FIELD(stamp), LIST_FIELD(orders, order_schema),
           LIST_FIELD(fetches, fetch_order_schema), LIST_FIELD(supplies, fetch_order_schema),
           RECORD_FIELD(epoch_info, epoch_info_schema), RECORD_FIELD(data, data_orders_schema),
           FIELD(unwanted_builds), FIELD(next), FIELD(dropped), FIELD(count));
#undef RECORD

#define RECORD struct survey_message
const struct schema survey_message_schema =
    SCHEMA(RECORD_FIELD(sender, agent_instance_schema), RECORD_FIELD(survey, survey_schema));
#undef RECORD

#define RECORD struct run
const struct schema run_schema =
    SCHEMA(FIELD(number), FIELD(node), FIELD(started_ms), FIELD(ended_ms));
#undef RECORD

const char *const siblings_names[] = { "none", "waiting", "all", NULL };

#define RECORD struct run_summary
static const struct schema summary_schema =
    SCHEMA(FIELD(peak_mem_mib), FIELD(cpu_percent), ENUM_FIELD(cancels, siblings_names));
#undef RECORD

#define RECORD struct seat_report
static const struct schema seat_report_schema =
    SCHEMA(FIELD(folder), ENUM_FIELD(outcome, outcome_names), FIELD(reason), MAYBE_FIELD(exit_code),
           FIELD(ended_ms), FIELD(cause), FIELD(detail), RECORD_FIELD(summary, summary_schema));
#undef RECORD

#define RECORD struct child
const struct schema child_schema =
    SCHEMA(FIELD(seat), FIELD(scheduler_id), FIELD(name), FIELD(state), MAYBE_FIELD(exit_code));
#undef RECORD

#define RECORD struct report
const struct schema report_schema =
    SCHEMA(FIELD(attempt_id, .former_key = "token"), ENUM_FIELD(stage, stage_names),
           ENUM_FIELD(outcome, outcome_names), FIELD(scheduler_id), FIELD(folder), FIELD(reason),
           MAYBE_FIELD(exit_code), LIST_FIELD(runs, run_schema), FIELD(arrived), FIELD(gate_ms),
           FIELD(cause), FIELD(detail), LIST_FIELD(seats, seat_report_schema),
           LIST_FIELD(children, child_schema), RECORD_FIELD(summary, summary_schema), FIELD(offer),
           FIELD(gpu), FIELD(gpu_mem_gb), FIELD(time_s));
#undef RECORD

#define RECORD struct reports
const struct schema reports_schema =
    SCHEMA(FIELD(now_ms), LIST_FIELD(reports, report_schema), FIELD(epoch));
#undef RECORD

#define RECORD struct stored_size
const struct schema stored_size_schema = SCHEMA(FIELD(size));
#undef RECORD

bool outcome_never_ran(enum outcome outcome)
{
    return outcome >= OUTCOME_DECLINED;
}

int protocol_check(const char *program, int64_t of_client, int64_t of_server, struct error *err)
{
    if (of_client > of_server)
        return fail(err, ERROR_REFUSED,
                    "the server is of an older release than %s; ask the lab's admin to upgrade "
                    "berth-server, by installing the new release there and restarting it",
                    program);
    if (of_client < of_server)
        return fail(
            err, ERROR_REFUSED,
            "the server is of a newer release, " BERTH_VERSION "; upgrade %s, by installing "
            "that release's package or unpacking its tarball over the old one%s",
            program,
            text_equal(program, "berth-agent")
                ? ", and then run `berth-agent stop` and `berth-agent start`. Its jobs go on"
                : "");
    return 0;
}

static bool fits(const char *text, size_t limit)
{
    return !text || strlen(text) <= limit;
}

static bool is_exit_code(int64_t code)
{
    return code == NONE || (code >= 0 && code <= 255);
}

static int check_seats(const struct report *report, struct error *err)
{
    FOR_EACH (seat, report->seats)
        if (!fits(seat->folder, 4 * KIB) || !fits(seat->reason, LIMIT_REASON)
            || !fits(seat->cause, LIMIT_NAME) || !fits(seat->detail, LIMIT_REASON)
            || !is_exit_code(seat->exit_code) || outcome_never_ran(seat->outcome)
            || seat->ended_ms < 0 || seat->ended_ms > LAST_TIME_MS)
            return fail(err, ERROR_INVALID, "a number or text of a seat is out of range");
    FOR_EACH (child, report->children)
        if (report->children.count > LIMIT_PAGE || !child->scheduler_id || !child->state
            || !fits(child->scheduler_id, 256) || !fits(child->name, LIMIT_JOB_NAME)
            || !fits(child->state, LIMIT_NAME) || !is_exit_code(child->exit_code))
            return fail(err, ERROR_INVALID, "a number or text of a child is out of range");
    if (report->gate_ms < 0 || report->gate_ms > DAY_MS || !fits(report->cause, LIMIT_NAME)
        || !fits(report->detail, LIMIT_REASON))
        return fail(err, ERROR_INVALID, "gate_ms, cause or detail is out of range");
    return 0;
}

int report_check(const struct report *report, struct error *err)
{
    if (!is_hex(report->attempt_id, ATTEMPT_ID_LENGTH))
        return fail(err, ERROR_INVALID, "a report needs the attempt's id");
    if ((report->stage == STAGE_ENDED) != (report->outcome != OUTCOME_NONE))
        return fail(err, ERROR_INVALID, "a report has an outcome if and only if it has ended");
    if (!fits(report->reason, LIMIT_REASON) || !fits(report->scheduler_id, 256)
        || !fits(report->folder, 4 * KIB))
        return fail(err, ERROR_TOO_LARGE, "a report's reason, scheduler_id or folder is too long");
    if ((report->offer && check_name("an offer", report->offer, err) < 0)
        || (report->gpu && check_name("a GPU model", report->gpu, err) < 0))
        return -1;
    if (!is_exit_code(report->exit_code))
        return fail(err, ERROR_INVALID, "exit_code must be from 0 to 255");
    if (report->time_s < 0 || report->time_s > LIMIT_TIME_S)
        return fail(err, ERROR_INVALID, "time_s is out of range");
    FOR_EACH (run, report->runs)
        if (run->number != run - report->runs.items || !fits(run->node, 256) || run->started_ms <= 0
            || MAX(run->started_ms, run->ended_ms) > LAST_TIME_MS
            || (run->ended_ms != 0 && run->ended_ms < run->started_ms))
            return fail(err, ERROR_INVALID, "runs are numbered from 0, and end after they start");
    return check_seats(report, err);
}
