/* The command line of Kaldi's slurm.pl and queue.pl. Parsing it does no input or output. */
#ifndef CLI_KALDI_ARGUMENTS_H
#define CLI_KALDI_ARGUMENTS_H

#include "berth/base/text.h"

/* The name that the program was called by. Under the name of one of Kaldi's scripts, Berth imitates
 * that script. */
enum launcher {
    LAUNCHER_BERTH,
    LAUNCHER_SLURM,
    LAUNCHER_QUEUE,
};

/* "--num-threads 4" has the name "num_threads". */
struct kaldi_option {
    const char *name, *value;
};

struct kaldi_options {
    LIST_OF(struct kaldi_option);
};

/* "JOB=1:20" */
struct kaldi_range {
    const char *name; /* NULL if the call has no range */
    int64_t first, last;
};

struct kaldi_call {
    enum launcher launcher;
    struct kaldi_options options; /* each option once, with its last value */
    struct texts passed;          /* the scheduler's own options, such as "-q all.q" */
    int64_t threads;              /* for the "# Accounting" line at the end of the log */
    struct kaldi_range range;
    const char *log;
    const char *command; /* one line of bash */
    struct texts warnings;
};

/* Here and in config.h, ERROR_USAGE marks a mistake on which Kaldi's scripts `die`, with status
 * 255. For other errors they exit with 1, which Kaldi's retry.pl takes as worth another try. */
int kaldi_call_read(struct arena *arena, enum launcher launcher, struct texts words,
                    struct kaldi_call *call, struct error *err);

/* NULL if no option has that NAME. */
struct kaldi_option *kaldi_option_named(struct kaldi_options options, const char *name);

int64_t kaldi_task_count(const struct kaldi_call *call);

/* The log's path, with the range's name replaced by INDEX. */
const char *kaldi_log_of(struct arena *arena, const struct kaldi_call *call, const char *index);

/* TEXT with every PART replaced by BY. PART must not be empty. */
const char *replace_all(struct arena *arena, const char *text, const char *part, const char *by);

#endif
