/* The script that each task of a Kaldi call runs, and the files that the call keeps in q/. */
#ifndef CLI_KALDI_TASK_H
#define CLI_KALDI_TASK_H

#include "kaldi/request.h"

/* For the log exp/log/a.JOB.log, these files are in exp/q/. */
struct task_files {
    const char *script;    /* a.sh: a copy of the script, to read or to run by hand */
    const char *queue_log; /* a.log: notes on the call, and what jobs print outside their logs */
    const char *variables; /* env.PID: the caller's variables during the call; NULL for none */
};

struct task {
    struct task_files files;
    const char *script;
    const char *variables; /* shell lines; they may be secret, so the server never gets them */
};

/* Builds the task's script and the names of its files in memory; task_save() writes them.
 * ENVIRONMENT is the caller's, as NAME=VALUE. CALLER is a number, such as the pid, that tells this
 * call from others. */
struct task task_write(struct arena *arena, const struct kaldi_call *call,
                       const struct kaldi_request *asked, struct texts environment, int64_t caller);

/* Makes the folders and writes the files. Freeing the arena removes the file of variables. */
int task_save(struct arena *arena, const struct kaldi_call *call, const struct task *task,
              struct error *err);

#endif
