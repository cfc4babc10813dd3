#include "core/text/gpu_notes.h"

#include <inttypes.h>

#include "berth/base/limits.h"
#include "berth/model/cause.h"

#define LONG_IDLE_S (INT64_C(30) * 60)
#define WARM_UP_S 120 /* before this, a job that has not succeeded may only be loading its data */
#define FEWEST_SAMPLES 2
#define FAR_MORE 4 /* a job gets a note if it asked for this many times the memory that it used */
#define SMALLEST_CARD_GB 8

int64_t gpu_long_idle_s(const struct gpu_record *record)
{
    return record->idle_s >= LONG_IDLE_S ? record->idle_s : 0;
}

static const char *idle_note(struct arena *arena, const struct job_view *job,
                             const struct gpu_record *record)
{
    const char *gpus = record->gpus == 1 ? "GPU" : "GPUs";
    bool running = job->state == JOB_RUNNING;

    if (record->measured_s == 0)
        return NULL;
    if (running && gpu_long_idle_s(record))
        return text_format(arena, "It has left its %s idle for the last %s.", gpus,
                           format_duration(arena, record->idle_s / 60 * 60));
    if (record->gpus_used == 0)
        return text_format(arena, "It %s its %s idle%s; check that the program uses CUDA.",
                           running ? "has left" : "left", gpus, running ? " so far" : "");
    if (record->gpus_used < record->gpus && job->gpus > record->gpus)
        return text_format(arena,
                           "It left %" PRId64 " of the %" PRId64 " GPUs that were sampled idle.",
                           record->gpus - record->gpus_used, record->gpus);
    if (record->gpus_used < record->gpus)
        return text_format(
            arena, "It left %" PRId64 " of its %" PRId64 " GPUs idle; --gpus %" PRId64 " would do.",
            record->gpus - record->gpus_used, record->gpus, record->gpus_used);

    int64_t percent = 100 * record->idle_gpu_s / (record->gpus * record->measured_s);

    if (percent > 50 && record->measured_s >= WARM_UP_S)
        return text_format(arena, "It left its %s idle %" PRId64 "%% of the time.", gpus, percent);
    return NULL;
}

/* Only a job that asked for a GPU model or for GPU memory gets this note. Any other job did not
 * choose the size of its GPU. */
static const char *memory_note(struct arena *arena, const struct job_view *job,
                               const struct gpu_record *record)
{
    const struct resources *asked = &job->resources;
    int64_t asked_mib = asked->gpu_models.count > 0
                            ? MAX(record->memory_mib, asked->gpu_mem_gb * KIB)
                            : asked->gpu_mem_gb * KIB;

    if (record->peak_memory_mib == NONE || record->gpus_used == 0
        || text_equal(job->reason, CAUSE_GPU_OOM) || asked_mib <= SMALLEST_CARD_GB * KIB
        || record->peak_memory_mib * FAR_MORE > asked_mib)
        return NULL;
    return text_format(arena,
                       "It asked for far more GPU memory than it used: %s of %s. Any GPU with"
                       " --gpu-mem %" PRId64 "G would hold it.",
                       format_bytes(arena, record->peak_memory_mib * MIB),
                       format_bytes(arena, asked_mib * MIB),
                       MAX(1, DIVIDE_UP(record->peak_memory_mib * 3 / 2, KIB)));
}

static bool has_seen_enough(const struct job_view *job, const struct gpu_record *record)
{
    return record->samples.count >= FEWEST_SAMPLES
           && (job->state == JOB_SUCCEEDED || LIST_LAST(record->samples)->at_s >= WARM_UP_S);
}

struct gpu_use gpu_use_with_notes(struct arena *arena, const struct job_view *job,
                                  const struct gpu_record *record)
{
    struct gpu_use use = { record->utilisation, record->peak_memory_mib, record->memory_mib,
                           .samples = record->samples };

    if (!has_seen_enough(job, record))
        return use;
    const char *idle = idle_note(arena, job, record), *memory = memory_note(arena, job, record);

    use.idle = idle != NULL;
    use.note = idle && memory ? text_format(arena, "%s %s", idle, memory) : text_or(idle, memory);
    return use;
}
