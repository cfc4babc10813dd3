/* What a job script's header asks for. Nothing in cli/script/ does input or output. */
#ifndef CLI_SCRIPT_HEADER_H
#define CLI_SCRIPT_HEADER_H

#include "berth/model/spec.h"
#include "script/control.h"
#include "script/mail.h"

struct array_line {
    const char *text;
    int64_t tasks; /* 0 if the job is not an array */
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
    struct control control;
    bool longest;          /* the job asks for the longest time limit that is allowed */
    bool no_gpus;          /* a line asks for zero GPUs, as opposed to not mentioning GPUs */
    struct texts warnings; /* lines that do not do what their author meant */
    struct texts unused;   /* options that do not affect the job, and that Berth ignores */
};

/* Reads the header of SCRIPT. OVERRIDES are the resources from Berth's command line; their `gpus`
 * is NONE if --gpus was not given. The overrides apply before the totals are worked out, as with
 * sbatch: --nodes=2 doubles the GPUs of --gres=gpu:4. An error quotes the faulty line. */
int header_read(struct arena *arena, const char *script, const struct resources *overrides,
                struct header *header, struct error *err);

/* The options that were typed after `berth sbatch` or `berth qsub`. */
struct typed_options {
    bool for_qsub;
    struct texts words;
};

/* How many of WORDS are options of sbatch or qsub. The script and its arguments follow those. */
size_t header_count_options(struct arena *arena, bool for_qsub, struct texts words);

/* As header_read(), with the options TYPED after `berth sbatch` or `berth qsub`. TYPED may be
 * NULL. */
int header_read_with(struct arena *arena, const char *script, const struct typed_options *typed,
                     const struct resources *overrides, struct header *header, struct error *err);

#endif
