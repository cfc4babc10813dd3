/* The command line of Kaldi's slurm.pl and queue.pl. Reading it is pure. */
#ifndef CLI_KALDI_ARGUMENTS_H
#define CLI_KALDI_ARGUMENTS_H

#include "berth/base/text.h"

/* Whom the user called. Under the name of one of Kaldi's scripts, Berth has that one's habits. */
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
    const char *name; /* NULL if there is none */
    int64_t first, last;
};

struct kaldi_call {
    enum launcher launcher;
    struct kaldi_options options; /* each once, with its last value */
    struct texts passed;          /* the words of "-q all.q" and its like, for the scheduler */
    int64_t threads;              /* for the log's trailer */
    struct kaldi_range range;
    const char *log;
    const char *command; /* one line of bash */
    struct texts warnings;
};

/* Here and in config.h, ERROR_USAGE is a mistake of which Kaldi's scripts die. For the others they
 * exit with 1, which retry.pl takes as worth another try. */
int kaldi_call_read(struct arena *arena, enum launcher launcher, struct texts words,
                    struct kaldi_call *call, struct error *err);

/* NULL if it is not among them. */
struct kaldi_option *kaldi_option_named(struct kaldi_options options, const char *name);

int64_t kaldi_task_count(const struct kaldi_call *call);

/* The log's path, with INDEX in place of the range's name. */
const char *kaldi_log_of(struct arena *arena, const struct kaldi_call *call, const char *index);

/* TEXT with BY in place of every PART, which is not empty. */
const char *replace_all(struct arena *arena, const char *text, const char *part, const char *by);

#endif
