/* Waits for the jobs of a Kaldi call, and says how they ended in the words of Kaldi's scripts. */
#ifndef CLI_KALDI_AWAIT_H
#define CLI_KALDI_AWAIT_H

#include "client/session.h"
#include "kaldi/task.h"

#define EXIT_INTERRUPTED 2

struct kaldi_wait {
    struct session *session;
    const char *program; /* starts each message */
    const struct kaldi_call *call;
    const struct task_files *files;
    const char *id; /* "12", or "g12" for a group */
};

/* After this call, SIGINT and SIGTERM only set a flag, on which kaldi_await() acts. */
void kaldi_catch_signals(void);

bool kaldi_is_interrupted(void);

/* Waits until every task has ended, or cancels the tasks after a signal. Returns the exit status,
 * or -1. */
int kaldi_await(const struct kaldi_wait *waiting, struct error *err);

#endif
