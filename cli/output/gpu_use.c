#include "output/gpu_use.h"

#include <inttypes.h>

#include "berth/base/limits.h"
#include "output/jobs.h"

#define SPARKLINE_WIDTH 40

static const char *bar(int64_t value, int64_t full)
{
    static const char *const bars[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
    const int64_t top = COUNT(bars) - 1;

    if (value == NONE)
        return " ";
    return bars[MAX(0, MIN(top, (value * top + full / 2) / MAX(1, full)))];
}

/* The mean utilisation and the peak memory from FROM_S to TO_S seconds into the run. */
static struct gpu_sample summarise(struct gpu_samples samples, int64_t from_s, int64_t to_s)
{
    struct gpu_sample summary = { to_s, NONE, NONE };
    int64_t before_s = 0, measured_s = 0, work = 0;

    FOR_EACH (sample, samples) {
        int64_t overlap_s = MIN(to_s, sample->at_s) - MAX(from_s, before_s);

        before_s = sample->at_s;
        if (overlap_s <= 0)
            continue;
        summary.memory_mib = MAX(summary.memory_mib, sample->memory_mib);
        if (sample->utilisation != NONE) {
            measured_s += overlap_s;
            work += overlap_s * sample->utilisation;
            summary.utilisation = work / measured_s;
        }
    }
    return summary;
}

struct gpu_lines gpu_lines(struct arena *arena, const struct gpu_use *use)
{
    struct buf utilisation = { .arena = arena }, memory = { .arena = arena };
    int64_t length_s = use->samples.count > 0 ? LIST_LAST(use->samples)->at_s : 0;
    int64_t width = MIN(SPARKLINE_WIDTH, length_s);
    struct gpu_lines lines = { "nvidia-smi does not measure it on this GPU", NULL, use->note };

    for (int64_t i = 0; i < width; i++) {
        struct gpu_sample column =
            summarise(use->samples, length_s * i / width, length_s * (i + 1) / width);

        buf_printf(&utilisation, "%s", bar(column.utilisation, 100));
        buf_printf(&memory, "%s",
                   bar(column.memory_mib, MAX(use->memory_mib, use->peak_memory_mib)));
    }
    if (use->utilisation != NONE)
        lines.utilisation = text_format(arena, "%s  %" PRId64 "%% on average",
                                        buf_text(&utilisation), use->utilisation);
    if (use->peak_memory_mib != NONE) {
        buf_printf(&memory, "  peak %s", format_bytes(arena, use->peak_memory_mib * MIB));
        if (use->memory_mib != NONE)
            buf_printf(&memory, " of %s", format_bytes(arena, use->memory_mib * MIB));
        lines.memory = buf_text(&memory);
    }
    return lines;
}

int print_gpu_use(struct arena *arena, const json_t *job, struct error *err)
{
    const json_t *json = json_object_get(job, "gpu_use");
    struct gpu_use use;

    if (!json_is_object(json))
        return 0;
    if (record_from_json(arena, &gpu_use_schema, json, &use, err) < 0)
        return -1;
    struct gpu_lines lines = gpu_lines(arena, &use);

    print_fact(arena, "GPU use", lines.utilisation);
    print_fact(arena, "GPU memory", lines.memory);
    print_fact(arena, "note", lines.note);
    return 0;
}
