/* The recordings of real OpenPBS and TORQUE. */
#ifndef TESTS_UNIT_AGENT_PBS_SUPPORT_H
#define TESTS_UNIT_AGENT_PBS_SUPPORT_H

#include "pbs_input.h"
#include "support.h"

#define PRO (&pbspro_variant)
#define TORQUE (&torque_variant)
#define ATTEMPT_ID "0123456789abcdef"

/* "--- stdout (12 bytes)" and then as many. */
static inline const char *counted_stream(const char *record, const char *name)
{
    const char *heading = past(record, text_format(arena, "--- %s (", name));

    return arena_copy(arena, past(heading, "\n"), strtoul(heading, NULL, 10));
}

/* What happened for the first command in a recording that starts with COMMAND. */
static inline struct process_result replay(const struct pbs_variant *variant, const char *name,
                                           const char *command)
{
    const char *folder = variant == PRO ? TEST_DATA "/transcripts/openpbs-23.06.06"
                                        : TEST_DATA "/transcripts/torque-4.2.10";
    const char *file = get_file(folder, text_format(arena, "%s.txt", name));
    const char *record =
        past(text_format(arena, "\n%s", file), text_format(arena, "\n$ %s", command));

    return (struct process_result){
        .status = (int)strtol(past(record, "\nexit: "), NULL, 10),
        .out = counted_stream(record, "stdout"),
        .errors = counted_stream(record, "stderr"),
    };
}

#endif
