#include <inttypes.h>
#include <stdio.h>

#include "berth/cmdline/command.h"
#include "world.h"

struct settings {
    int64_t count, first;
    bool traces;
};

/* Fails if a kind of fault never occurred or a final state was never reached, since such a run
 * proves too little. */
static int print_totals(int64_t count, struct error *err)
{
    const char *unseen = NULL;
    int64_t faults = 0;

    for (int fault = 0; fault < FAULTS; fault++) {
        faults += totals.faults[fault];
        unseen = totals.faults[fault] ? unseen : fault_names[fault];
    }
    printf("%" PRId64 " schedules, no violation: %" PRId64 " steps, %" PRId64 " faults, %" PRId64
           " attempts, %" PRId64 " starts\njobs:",
           count, totals.steps, faults, totals.attempts, totals.starts);
    for (int state = JOB_SUCCEEDED; state <= JOB_LOST; state++) {
        printf(" %" PRId64 " %s", totals.states[state], job_state_names[state]);
        unseen = totals.states[state] ? unseen : job_state_names[state];
    }
    putchar('\n');
    return unseen && count >= 1000 ? fail(err, ERROR_INTERNAL, "never seen: %s", unseen) : 0;
}

static int run(struct invocation *call, struct error *err)
{
    const struct settings *settings = call->settings;

    for (int64_t i = 0; i < settings->count; i++)
        world_run(settings->first + i, settings->traces);
    return print_totals(settings->count, err);
}

static int parse_number(struct arena *arena, const char *text, void *out, struct error *err)
{
    return read_integer(text, out) ? 0 : fail(err, ERROR_INVALID, "must be a whole number");
}

#define AT(member) offsetof(struct settings, member)

int main(int argc, char **argv)
{
    static const struct flag flags[] = {
        { "--count", "N", parse_number, AT(count), "how many schedules (1)" },
        { "--seed", "N", parse_number, AT(first), "that of the first (0)" },
        { "--trace", NULL, NULL, AT(traces), "print all that happens" },
        { 0 },
    };
    static const struct settings defaults = { .count = 1 };
    static const struct command command = {
        .name = "",
        .summary = "Run the state machine and the gate through seeded schedules of faults",
        .example = "sim --count 100000",
        .flags = flags,
        .settings_size = sizeof(struct settings),
        .defaults = &defaults,
        .run = run,
    };
    static const struct command *const commands[] = { &command, NULL };

    return program_main(&(struct program){ "sim", command.summary, commands }, argc, argv);
}
