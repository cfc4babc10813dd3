/* A target feeds one input to the parsers of one kind of text, and checks what they promise. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include "berth/cmdline/command.h"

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

#define HEX "0123456789abcdef"
#define TRACE                                                                                      \
    "{\"at_ms\":1,\"order\":{\"token\":\"" HEX "\",\"job_id\":1,\"seats\":[{\"job_id\":1}],"       \
    "\"shape\":{\"nodes\":1},\"offer\":{\"name\":\"a\"},"                                          \
    "\"dossier\":{\"name\":\"a\",\"user\":\"ada\",\"submitted_ms\":1}}}"

/* A table for each part of the product. The last row has no name. */
extern const struct target common_targets[], cli_targets[], agent_targets[], server_targets[];

/* A broken promise is a crash, so that libFuzzer keeps the input. */
#define require(condition) ((condition) ? (void)0 : broken(__FILE__, __LINE__, #condition))
_Noreturn void broken(const char *file, int line, const char *condition);

/* For a parser with several inputs: form feeds part them. With too few, the last is repeated. */
const char *part(struct input in, size_t number);

/* An empty folder that goes with the input's arena. */
const char *scratch_folder(struct input in);

/* An open tar file. Each line of the input is an entry: a kind, a path, and a link's target or a
 * file's contents, since changing a real one would only ever spoil its checksums. After a leading
 * "!" the input is the file itself. */
int tar_file(struct input in);

/* Gives the input to each of FLAGS, which are COMMAND's, as its value. */
void try_flags(struct input in, const struct command *command, const struct flag *flags);

#endif
