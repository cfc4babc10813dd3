/* What a job script's header asks for. Reading it is pure. */
#ifndef CLI_SCRIPT_HEADER_H
#define CLI_SCRIPT_HEADER_H

#include "berth/model/spec.h"
#include "script/course.h"
#include "script/mail.h"

struct array_line {
    const char *text;
    int64_t tasks; /* 0 if it is no array */
};

struct header {
    const char *name;
    struct site_lines site;
    struct script_options script_options;
    struct mail_lines mail;
    struct resources resources;
    struct texts variables;
    struct array_line array;
    struct header_lines lines;
    struct course course;
    bool longest;          /* it asks for all the time that is allowed */
    struct texts warnings; /* lines that do not do what their author meant */
    struct texts unused;   /* what has no bearing on the job, and that Berth does not carry out */
};

/* OVERRIDES are the command line's figures, with NONE GPUs if it names none. They go in before the
 * totals are worked out, as with sbatch: `--nodes 2` doubles the GPUs of `--gres=gpu:4`.
 * An error quotes the line. */
int header_read(struct arena *arena, const char *script, const struct resources *overrides,
                struct header *header, struct error *err);

/* The options that were typed after `berth sbatch` or `berth qsub`. */
struct typed_options {
    bool for_qsub;
    struct texts words;
};

/* How many of WORDS are options of that command; the script and its arguments follow. */
size_t header_count_options(struct arena *arena, bool for_qsub, struct texts words);

/* As that command would read the script. TYPED may be NULL, for no command. */
int header_read_with(struct arena *arena, const char *script, const struct typed_options *typed,
                     const struct resources *overrides, struct header *header, struct error *err);

#endif
