#include <inttypes.h>
#include <stdio.h>

#include "berth/cmdline/command.h"
#include "config/profile.h"
#include "policies.h"

#define TARGET 1.15 /* times the bound */

struct settings {
    int64_t first_seed, seeds, percent;
    struct setup setup;
    bool only_jobs, only_sweeps, each;
};

struct comparison {
    struct totals single, bound, berth;
};

static double ratio(int64_t part, int64_t whole)
{
    return (double)part / (double)MAX(1, whole);
}

static void print_row(const char *title, const struct comparison *row)
{
    const struct totals *single = &row->single, *bound = &row->bound, *berth = &row->berth;

    printf("%-14s %8.1f %8.1f %8.1f %7.2f %7.2f %7.2f %7.2f %6.2f%%", title,
           ratio(single->total, single->count * 60), ratio(bound->total, bound->count * 60),
           ratio(berth->total, berth->count * 60), ratio(bound->total, single->total),
           ratio(berth->total, single->total), ratio(berth->total, bound->total),
           ratio(berth->submissions, berth->tasks),
           100 * ratio(berth->gate_gpu_seconds, berth->gpu_seconds));
}

static void compare(const struct settings *settings, const struct trace *trace, int64_t percent,
                    bool sweeps)
{
    struct comparison pooled = { 0 };
    struct arena arena = { 0 };

    for (int64_t seed = settings->first_seed; seed < settings->first_seed + settings->seeds;
         seed++) {
        struct workload load = workload_make(&arena, trace, percent, sweeps, seed);
        struct comparison own = { run_best_single(&load), run_bound(&load),
                                  run_berth(&load, &settings->setup) };

        totals_add(&pooled.single, own.single);
        totals_add(&pooled.bound, own.bound);
        totals_add(&pooled.berth, own.berth);
        if (settings->each) {
            print_row(text_format(&arena, "  seed %" PRId64, seed), &own);
            putchar('\n');
        }
        arena_free(&arena);
    }
    print_row(text_format(&arena, "%s, %" PRId64 "%%", sweeps ? "sweeps" : "jobs", percent),
              &pooled);
    puts(ratio(pooled.berth.total, pooled.bound.total) <= TARGET ? "  met" : "  MISSED");
    fflush(stdout);
    arena_free(&arena);
}

static int run(struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;
    const int64_t percents[] = { settings->percent ? settings->percent : 85, 95 };
    struct trace trace;

    if (trace_read(call->arena, call->args.items[0], &trace, err) < 0)
        return -1;
    printf("Simulated: a job's mean wait, and a sweep's mean time to its last task's end.\n"
           "The target is at most %.2f times the bound.\n\n"
           "                        minutes          bound/  Berth/  Berth/ submits at the\n"
           "                 single    bound    Berth  single  single   bound  a task    gate\n",
           TARGET);
    for (int sweeps = settings->only_sweeps; sweeps <= !settings->only_jobs; sweeps++)
        for (size_t i = 0; i < (settings->percent ? 1 : COUNT(percents)); i++)
            compare(settings, &trace, percents[i], sweeps);
    return 0;
}

#define AT(member) offsetof(struct settings, member)

int main(int argc, char **argv)
{
    static const struct flag flags[] = {
        { "--seeds", "N", parse_positive, AT(seeds), "how many to pool (10)" },
        { "--first-seed", "N", parse_count, AT(first_seed), "the first of them (0)" },
        { "--load", "PERCENT", parse_positive, AT(percent), "in place of both 85 and 95" },
        { "--max-queued", "N", parse_positive, AT(setup.max_queued), "as in each agent's profile" },
        { "--race", "N", parse_positive, AT(setup.race), "as for each job" },
        { "--ask-always", NULL, NULL, AT(setup.asks_always),
          "take no short cut; the same, slowly" },
        { "--jobs", NULL, NULL, AT(only_jobs), "only single jobs" },
        { "--sweeps", NULL, NULL, AT(only_sweeps), "only sweeps" },
        { "--each", NULL, NULL, AT(each), "a line for each seed too" },
        { 0 },
    };
    static const struct settings defaults = { .seeds = 10, .setup.max_queued = DEFAULT_MAX_QUEUED };
    static const struct command command = {
        .name = "",
        .arguments = "TRACE",
        .summary = "Replay a trace of GPU jobs through Berth's placement, beside two peers",
        .example = "bench-trace jobs.csv",
        .min_args = 1,
        .max_args = 1,
        .flags = flags,
        .settings_size = sizeof(struct settings),
        .defaults = &defaults,
        .run = run,
    };
    static const struct command *const commands[] = { &command, NULL };

    return program_main(&(struct program){ "bench-trace", command.summary, commands }, argc, argv);
}
