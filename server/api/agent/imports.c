/* Imports: an agent's reports of the runs that its scheduler has recorded. A run of a direct job is
 * stored and charged. A run of a Berth attempt corrects that attempt's charge. */
#include <string.h>

#include "api/api.h"
#include "berth/base/clock.h"
#include "berth/base/limits.h"
#include "core/state/records.h"
#include "jobs/allocations.h"
#include "jobs/apply.h"
#include "store/direct.h"
#include "store/rates.h"
#include "store/recovery.h"
#include "store/users.h"

#define MINUTE_MS (60 * SECOND_MS)

/* A scheduler's listing can be cut short, and its accounting records, which say how a job ended,
 * are read only in every second survey interval. So a run counts as lost only when this many
 * listings in a row have lacked it. */
#define MOST_MISSED_LISTINGS 4

struct import_context {
    struct request *req;
    struct allocations allocations;
    struct rates rates;
    int64_t skew_ms;
    const char *warning;
};

/* A direct job belongs to the owner of the agent that reports it, unless the agent's profile names
 * a MEMBER for it. Only an agent that an admin has made shared may name someone other than its
 * owner. */
static int set_owner(struct import_context *context, struct direct_record *record,
                     const char *member, struct error *err)
{
    const struct caller *caller = &context->req->caller;
    struct tx *tx = context->req->tx;
    int64_t before = record->user_id, named;

    record->user_id = before ? before : caller->user_id;
    if (!member)
        return 0;
    int found = store_user_find(tx, member, &named, err);

    if (found < 0 && err->kind != ERROR_NOT_FOUND)
        return -1;
    if (found < 0 || (!caller->shared && named != caller->user_id)) {
        context->warning =
            text_format(tx->arena, "jobs in the folder of %s are counted as %s's, since %s", member,
                        caller->user,
                        found < 0 ? "the lab has no such member; see `berth user ls`"
                                  : "this agent was not added by an admin with --shared");
        return 0;
    }
    record->user_id = named;
    return before && before != named ? apply_direct_owner(tx, record->job_id, named, err) : 0;
}

/* Stores RUN in the record, and charges what is then due. */
static int save_and_charge(struct import_context *context, struct direct_record *record,
                           struct scheduler_record run, struct error *err)
{
    const struct caller *caller = &context->req->caller;
    struct tx *tx = context->req->tx;
    struct direct_record before = *record;
    struct direct_charges due = direct_settle(tx->arena, record, run, caller->cluster,
                                              context->allocations, context->rates);

    return apply_direct_run(tx, caller->cluster, &before, record, due, context->skew_ms, err);
}

/* A run that is dated over a day ahead is left out, with a warning. It would stay at the top of the
 * history, and count against every site balance until its date. */
static bool is_dated_ahead(struct import_context *context, const struct scheduler_record *run)
{
    if (MAX(run->submitted_at, direct_last_seen(run)) + context->skew_ms < clock_now() + DAY_MS)
        return false;
    context->warning = text_format(
        context->req->arena,
        "job %s is left out, since it is dated in the future; check the clocks", run->id);
    return true;
}

/* Adds a scheduler's record to a Berth attempt. Most records are repeats, and for those no job set
 * is loaded. */
static int add_attempt_record(struct tx *tx, struct run_owner *owner,
                              const struct scheduler_record *run, struct error *err)
{
    struct event event = { EVENT_RECORD, .attempt_id = owner->attempt_id, .record = run };
    struct job_set set;

    if (!owner->takes_record || !records_add(tx->arena, &owner->records, run))
        return 0;
    if (store_job_set_of_attempt(tx, owner->attempt_id, &set, err) < 0)
        return -1;
    return apply_event(tx, &set, event, err);
}

static int import_run(struct import_context *context, struct scheduler_record run,
                      struct error *err)
{
    const struct caller *caller = &context->req->caller;
    struct tx *tx = context->req->tx;
    struct direct_record record;
    struct run_owner owner;
    int known = run.attempt_id ? 0 : store_direct_find(tx, caller->cluster, &run, &record, err);
    int is_berths = known ? 0
                          : store_run_owner(tx, caller->cluster, caller->user_id, &run,
                                            context->skew_ms, &owner, err);

    if (known < 0 || is_berths < 0)
        return -1;
    run.started_at += run.started_at ? context->skew_ms : 0;
    run.ended_at += run.ended_at ? context->skew_ms : 0;
    if (is_berths || run.attempt_id)
        return is_berths ? add_attempt_record(tx, &owner, &run, err) : 0;
    if (set_owner(context, &record, run.member, err) < 0)
        return -1;
    record.agent_id = caller->agent_id;
    record.listings = 0;
    if (known)
        run = records_merge(&record.run, &run);
    bool is_repeat =
        job_state_is_final(run.state) && record_equal(&scheduler_record_schema, &run, &record.run);

    return is_repeat ? 0 : save_and_charge(context, &record, run, err);
}

static int give_up_missing(struct import_context *context, struct error *err)
{
    struct direct_records missing;

    if (store_direct_missing(context->req->tx, context->req->caller.agent_id, MOST_MISSED_LISTINGS,
                             &missing, err)
        < 0)
        return -1;
    FOR_EACH (record, missing)
        if (save_and_charge(context, record, direct_give_up(&record->run), err) < 0)
            return -1;
    return 0;
}

/* Charges the allocation for earlier direct jobs that no allocation has paid for. This must come
 * before the import's new runs are charged, which would make their jobs look paid for. */
static int charge_uncovered(struct import_context *context, const struct allocation *allocation,
                            struct error *err)
{
    struct direct_records uncovered;

    if (store_direct_uncovered(context->req->tx, allocation, &uncovered, err) < 0)
        return -1;
    FOR_EACH (record, uncovered)
        if (allocation_for(context->allocations, allocation->cluster, record->run.account)
                == allocation
            && save_and_charge(context, record, record->run, err) < 0)
            return -1;
    return 0;
}

static int check_import(const struct import *import, int64_t now, struct error *err)
{
    if (import->now_ms <= 0 || import->now_ms > 2 * now)
        return fail(err, ERROR_INVALID, "now_ms must be the cluster's time in milliseconds");
    if (import->folders && strlen(import->folders) > LIMIT_NAME)
        return fail(err, ERROR_INVALID, "folders must be a digest");
    if (import->runs.count > LIMIT_DIRECT_RUNS)
        return fail(err, ERROR_TOO_LARGE, "send at most %d runs at a time", LIMIT_DIRECT_RUNS);
    if (import->read.since > import->read.until || import->read.until > import->now_ms)
        return fail(err, ERROR_INVALID, "what has been read must be a period in the past");
    FOR_EACH (run, import->runs)
        if (scheduler_record_check(run, err) < 0)
            return -1;
    return 0;
}

/* Refuses imports until the agent has replayed its journal after a restore. Otherwise the records
 * of attempts that the backup lacks would be skipped for good. */
static int require_replay(const struct request *req, struct error *err)
{
    int is_awaited = store_replay_is_awaited(req->tx, req->caller.agent_id, err);

    if (is_awaited > 0)
        return fail(err, ERROR_UNAVAILABLE, "the server has been restored; poll it first");
    return is_awaited;
}

/* POST /v1/agent/imports */
int api_import(struct request *req, struct error *err)
{
    struct import_context context = { .req = req };
    struct import_receipt receipt;
    int64_t now = clock_now();
    struct import import;

    if (request_body(req, &import_schema, &import, err) < 0 || check_import(&import, now, err) < 0
        || db_lock(req->tx, err) < 0 || require_replay(req, err) < 0
        || allocations_load(req->tx, &context.allocations, err) < 0
        || store_rate_list(req->tx, &context.rates, err) < 0)
        return -1;

    /* The skew is cut to whole minutes. So if the two clocks agree, the stored times are exactly
     * the scheduler's. */
    context.skew_ms = (now - import.now_ms) / MINUTE_MS * MINUTE_MS;
    FOR_EACH (allocation, context.allocations)
        if (text_equal(allocation->cluster, req->caller.cluster)
            && charge_uncovered(&context, allocation, err) < 0)
            return -1;
    FOR_EACH (run, import.runs)
        if (!is_dated_ahead(&context, run) && import_run(&context, *run, err) < 0)
            return -1;
    if ((import.ends_listing && give_up_missing(&context, err) < 0)
        || store_import_extend(req->tx, req->caller.agent_id, &import, &receipt.read, err) < 0)
        return -1;
    receipt.warning = context.warning;
    return reply_record(req, 200, &import_receipt_schema, &receipt);
}
