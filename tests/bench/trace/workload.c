#include "workload.h"

#include "berth/base/limits.h"
#include "berth/base/units.h"
#include "berth/os/file.h"

#define WEEKS 8
#define SPAN (WEEKS * WEEK)
#define LONGEST (48 * HOUR)
#define SWEEP_TASKS 64
#define LIMIT_TRACE (256 * MIB)

static const struct {
    int number; /* in the trace */
    int64_t node_gpus;
} sites[CLUSTERS] = { { 4, 8 }, { 7, 4 }, { 6, 8 }, { 2, 4 } };

static const int lab_numbers[] = { 1, 5, 10 };

static bool read_row(const char *line, int64_t *number, struct work *job)
{
    struct arena scratch = { 0 };
    struct texts fields = text_words(&scratch, line, ", \t");
    bool valid = fields.count == 4 && read_integer(fields.items[0], number)
                 && read_integer(fields.items[1], &job->submitted)
                 && read_integer(fields.items[2], &job->gpus)
                 && read_integer(fields.items[3], &job->run) && job->gpus > 0 && job->run > 0;

    arena_free(&scratch);
    return valid;
}

int trace_read(struct arena *arena, const char *path, struct trace *trace, struct error *err)
{
    const char *text;

    *trace = (struct trace){ 0 };
    if (file_read_text(arena, path, LIMIT_TRACE, &text, err) < 0)
        return -1;
    struct texts lines = text_split(arena, text, '\n');

    for (size_t i = 1; i < lines.count; i++) {
        struct work job = { .tasks = 1 };
        int64_t number;

        if (!*lines.items[i])
            continue;
        if (!read_row(lines.items[i], &number, &job))
            return fail(err, ERROR_INVALID, "%s: line %zu is not cluster,submit_s,gpus,run_s", path,
                        i + 1);
        job.run = MIN(job.run, LONGEST);
        if (number < (int64_t)COUNT(trace->jobs) && job.submitted < SPAN && job.gpus <= MOST_GPUS)
            LIST_ADD(arena, trace->jobs[number], job);
    }
    return 0;
}

/* SplitMix64, so that a seed means the same everywhere. From 0 up to 1. */
static double draw(uint64_t *state)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);

    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return (double)((bits ^ (bits >> 31)) >> 11) / (double)(UINT64_C(1) << 53);
}

/* People ask for 1.2 to 5 times what they need, in round hours. */
static int64_t limit_for(int64_t run, uint64_t *random)
{
    static const int64_t hours[] = { 1, 2, 4, 8, 12, 24 };
    double wanted = (double)run * (1.2 + 3.8 * draw(random));

    for (size_t i = 0; i < COUNT(hours); i++)
        if ((double)(hours[i] * HOUR) >= wanted)
            return hours[i] * HOUR;
    return LONGEST;
}

/* Shifts the jobs by whole weeks, which keeps the rhythm of days. Jobs that pass the end of SPAN
 * wrap round to its start. */
static void add_shifted(struct arena *arena, struct works *works, struct works jobs,
                        uint64_t *random)
{
    int64_t shift = (int64_t)(draw(random) * WEEKS) * WEEK;

    FOR_EACH (job, jobs)
        LIST_ADD(arena, *works,
                 { (job->submitted + shift) % SPAN, job->gpus, job->run,
                   limit_for(job->run, random), job->tasks });
}

static int64_t nodes_for(struct works jobs, int64_t node_gpus, int64_t percent)
{
    int64_t used = 0, per_node = SPAN * node_gpus * percent / 100;

    FOR_EACH (job, jobs)
        used += job->gpus * job->run;
    return MAX((used + per_node / 2) / per_node, MOST_GPUS / node_gpus);
}

struct workload workload_make(struct arena *arena, const struct trace *trace, int64_t percent,
                              bool sweeps, uint64_t seed)
{
    struct workload load = { 0 };

    for (size_t i = 0; i < CLUSTERS; i++) {
        struct works jobs = trace->jobs[sites[i].number];

        load.sites[i].node_gpus = sites[i].node_gpus;
        load.sites[i].nodes = nodes_for(jobs, sites[i].node_gpus, percent);
        add_shifted(arena, &load.sites[i].others, jobs, &seed);
    }
    for (size_t i = 0; i < COUNT(lab_numbers) && !sweeps; i++)
        add_shifted(arena, &load.lab, trace->jobs[lab_numbers[i]], &seed);
    for (int64_t day = 0; day < SPAN && sweeps; day += 24 * HOUR) {
        int64_t submitted = day + (int64_t)(draw(&seed) * 24 * HOUR);

        LIST_ADD(arena, load.lab, { submitted, 1, HOUR, limit_for(HOUR, &seed), SWEEP_TASKS });
    }
    return load;
}
