/* A target feeds one input to the parsers of one kind of text, and checks what they promise. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include "berth/text.h"

struct input {
    struct arena *arena;
    struct error *err;
    struct bytes bytes;
    const char *text; /* the same, up to a NUL */
};

struct target {
    const char *name;
    void (*feed)(struct input in);
    const char *const *examples; /* seeds that tests/data does not have; the last is NULL */
    const char *recordings;      /* patterns of those that it has, with spaces between */
};

#define EXAMPLES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* A table for each part of the product. The last row has no name. */
extern const struct target common_targets[], cli_targets[], agent_targets[], server_targets[];

/* A broken promise is a crash, so that libFuzzer keeps the input. */
#define require(condition) ((condition) ? (void)0 : broken(__FILE__, __LINE__, #condition))
_Noreturn void broken(const char *file, int line, const char *condition);

/* For a parser with several inputs: form feeds part them. With too few, the last is repeated. */
const char *part(struct input in, size_t number);

/* An empty folder that goes with the input's arena. */
const char *scratch_folder(struct input in);

#endif
