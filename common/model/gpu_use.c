#include "berth/model/gpu_use.h"

#define LONGEST_RUN_S (2 * LIMIT_TIME_S) /* a site may let a job overrun */

#define RECORD struct gpu_sample
static const struct schema gpu_sample_schema =
    SCHEMA(FIELD(at_s), MAYBE_FIELD(utilisation), MAYBE_FIELD(memory_mib));
#undef RECORD

#define RECORD struct gpu_record
const struct schema gpu_record_schema =
    SCHEMA(FIELD(gpus), FIELD(gpus_used), MAYBE_FIELD(utilisation), MAYBE_FIELD(peak_memory_mib),
           MAYBE_FIELD(memory_mib), FIELD(measured_s), FIELD(idle_gpu_s), FIELD(idle_s),
           LIST_FIELD(samples, gpu_sample_schema));
#undef RECORD

#define RECORD struct gpu_use
const struct schema gpu_use_schema =
    SCHEMA(MAYBE_FIELD(utilisation), MAYBE_FIELD(peak_memory_mib), MAYBE_FIELD(memory_mib),
           FIELD(idle), FIELD(note), LIST_FIELD(samples, gpu_sample_schema));
#undef RECORD

static bool up_to(int64_t most, int64_t value)
{
    return value >= 0 && value <= most;
}

static bool is_valid_sample(int64_t utilisation, int64_t memory_mib)
{
    return (utilisation == NONE || up_to(100, utilisation))
           && (memory_mib == NONE || up_to(LIMIT_MEM_MIB, memory_mib));
}

int gpu_record_check(const struct gpu_record *record, struct error *err)
{
    int64_t before_s = 0;

    if (record->samples.count < 1 || record->samples.count > LIMIT_GPU_SAMPLES)
        return fail(err, ERROR_INVALID, "a record of GPU use has 1 to %d samples",
                    LIMIT_GPU_SAMPLES);
    FOR_EACH (sample, record->samples) {
        if (sample->at_s <= before_s || sample->at_s > LONGEST_RUN_S
            || !is_valid_sample(sample->utilisation, sample->memory_mib))
            return fail(err, ERROR_INVALID, "a sample of GPU use is out of order or of range");
        before_s = sample->at_s;
    }
    if (record->gpus < 1 || record->gpus > LIMIT_COUNT || !up_to(record->gpus, record->gpus_used)
        || !is_valid_sample(record->utilisation, record->peak_memory_mib)
        || !is_valid_sample(NONE, record->memory_mib) || !up_to(before_s, record->measured_s)
        || !up_to(record->gpus * record->measured_s, record->idle_gpu_s)
        || !up_to(record->measured_s, record->idle_s))
        return fail(err, ERROR_INVALID, "the totals of a record of GPU use are out of range");
    return 0;
}
