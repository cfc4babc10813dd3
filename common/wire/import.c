#include "berth/wire/import.h"

#include <string.h>

#include "berth/base/limits.h"

#define RECORD struct scheduler_record
const struct schema scheduler_record_schema = SCHEMA(
    FIELD(id), TIME_FIELD(submitted_at), FIELD(number), FIELD(restarted), FIELD(interrupted),
    FIELD(name), FIELD(account), FIELD(partition), FIELD(folder), FIELD(member), FIELD(nodes),
    FIELD(gpu_model), RECORD_FIELD(resources, resources_schema), ENUM_FIELD(state, job_state_names),
    FIELD(reason), MAYBE_FIELD(exit_code), TIME_FIELD(started_at), TIME_FIELD(ended_at),
    FIELD(elapsed_s), FIELD(attempt_id, .former_key = "token"), FIELD(is_recorded),
    FIELD(counts_gpus), FIELD(qos), FIELD(has_billing), FIELD(billing), FIELD(surcharge));
#undef RECORD

#define RECORD struct period
const struct schema period_schema = SCHEMA(TIME_FIELD(since), TIME_FIELD(until));
#undef RECORD

#define RECORD struct import
const struct schema import_schema =
    SCHEMA(FIELD(now_ms), FIELD(folders), LIST_FIELD(runs, scheduler_record_schema),
           FIELD(ends_listing), RECORD_FIELD(read, period_schema));
#undef RECORD

#define RECORD struct import_receipt
const struct schema import_receipt_schema =
    SCHEMA(RECORD_FIELD(read, period_schema), FIELD(warning));
#undef RECORD

static bool fits(const char *text, size_t limit)
{
    return !text || strlen(text) <= limit;
}

static bool within(int64_t value, int64_t limit)
{
    return value >= 0 && value <= limit;
}

int scheduler_record_check(const struct scheduler_record *run, struct error *err)
{
    const struct resources *given = &run->resources;

    if (!run->id || !run->name || run->submitted_at <= 0)
        return fail(err, ERROR_INVALID, "a direct run needs its id, name and submitted_at");
    if (!fits(run->id, LIMIT_JOB_NAME) || !fits(run->name, LIMIT_JOB_NAME)
        || !fits(run->account, LIMIT_JOB_NAME) || !fits(run->partition, LIMIT_JOB_NAME)
        || !fits(run->member, LIMIT_NAME) || !fits(run->gpu_model, LIMIT_NAME)
        || !fits(run->folder, LIMIT_LINE) || !fits(run->nodes, LIMIT_LINE)
        || !fits(run->reason, LIMIT_REASON) || !fits(run->qos, LIMIT_JOB_NAME)
        || !fits(run->attempt_id, LIMIT_NAME))
        return fail(err, ERROR_TOO_LARGE, "a direct run has a text that is too long");
    if (!within(run->number, LIMIT_COUNT) || !within(given->nodes, LIMIT_COUNT)
        || !within(given->cpus, LIMIT_COUNT) || !within(given->gpus, LIMIT_COUNT)
        || !within(given->mem_mib, LIMIT_MEM_MIB) || !within(given->time_s, LIMIT_TIME_S)
        || !within(run->elapsed_s, run->started_at ? LIMIT_TIME_S : 0)
        || given->gpus * run->elapsed_s > LIMIT_DIRECT_GPU_HOURS * 3600
        || !within(run->billing, UINT32_MAX) || !is_surcharge(run->surcharge)
        || (run->exit_code != NONE && !within(run->exit_code, 255)))
        return fail(err, ERROR_INVALID, "a direct run has a number that is out of range");
    if (run->state == JOB_WAITING || (job_state_is_final(run->state) && !run->ended_at))
        return fail(err, ERROR_INVALID, "a direct run is queued or running, or has its ended_at");
    return 0;
}
