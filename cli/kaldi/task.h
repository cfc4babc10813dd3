/* The script that each task of a call runs, and the files that a call keeps in q/. */
#ifndef CLI_KALDI_TASK_H
#define CLI_KALDI_TASK_H

#include "kaldi/demand.h"

/* For the log exp/log/a.JOB.log these are in exp/q/. */
struct task_files {
    const char *script;    /* a.sh: a copy, for reading and for running by hand */
    const char *queue_log; /* a.log: notes on the call, and what jobs print outside their logs */
    const char *variables; /* env.PID: the caller's, while the call lasts; NULL if none travel */
};

struct task {
    struct task_files files;
    const char *script;
    const char *variables; /* as lines of a shell. They may be secret, so no server sees them */
};

/* Pure. ENVIRONMENT is the caller's, as NAME=VALUE. CALLER tells this call from others. */
struct task task_write(struct arena *arena, const struct kaldi_call *call,
                       const struct demand *demand, struct texts environment, int64_t caller);

/* Makes the folders and the files. The arena removes the one that has the variables. */
int task_save(struct arena *arena, const struct kaldi_call *call, const struct task *task,
              struct error *err);

#endif
