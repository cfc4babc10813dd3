/* Runs other programs. Unless it is in the foreground, a child has a session and a process group of
 * its own. */
#ifndef BERTH_OS_PROCESS_H
#define BERTH_OS_PROCESS_H

#include <sys/types.h>

#include "berth/base/text.h"

#define PROCESS_KEPT_FD 3

/* `take` gets each line of output as it comes, without its newline. The line is valid only until
 * `take` returns. */
struct line_reader {
    void (*take)(void *context, const char *line);
    void *context;
};

struct process {
    struct texts argv;
    struct texts environment; /* the child's whole environment, as NAME=VALUE */
    const char *folder;       /* to start in, or NULL */
    const char *log;          /* for process_start(): a file for stdout and stderr, or NULL */
    int input_fd;             /* if above 0, the child's standard input */
    int output_fd;            /* if above 0, the child's standard output */
    int kept_fd;              /* if above 0, the child has it as PROCESS_KEPT_FD */
    uid_t uid;                /* if above 0, a child of root runs as this user; only on Linux */
    gid_t gid;
    bool dies_with_parent;     /* only on Linux */
    struct line_reader reader; /* if set, process_run() keeps none of the standard output */

    /* Only for process_start(). The child stays in the caller's session, and shares its terminal,
     * its descriptors and its Ctrl-C. The log and kept_fd are not used. */
    bool in_foreground;
};

struct process_result {
    int status; /* the exit status, or 128 plus the signal */
    const char *out, *errors;
    size_t out_size; /* `out` may contain NULs */
};

/* Runs a program to its end. A program that cannot be found is ERROR_NOT_FOUND. If the program
 * takes more than TIMEOUT_MS, or prints more than can be kept, its process group is killed and the
 * error is ERROR_UNAVAILABLE. With a reader, only one line at a time has to be kept. */
int process_run(struct arena *arena, const struct process *process, int64_t timeout_ms,
                struct process_result *result, struct error *err);

/* Starts a program and returns at once. The caller must wait for the pid. */
pid_t process_start(struct arena *arena, const struct process *process, struct error *err);

/* A pipe that a child gets only as its input_fd or output_fd. The caller closes both ends. */
bool process_open_pipe(int ends[2]);

/* Whether the child has ended; if so it is reaped, and STATUS is as in process_result. */
bool process_ended(pid_t pid, int *status);

/* The variables of this process that have these NAMES, as NAME=VALUE. Unset ones are left out. */
struct texts process_variables(struct arena *arena, struct texts names);

/* This process's whole environment. */
struct texts process_environment(struct arena *arena);

/* The name of the account that this process runs as, or NULL if the system knows none. */
const char *process_account(struct arena *arena);

/* The path of this program, from Linux's /proc. The CLI keeps to POSIX, so it does not call
 * this. */
const char *process_self(struct arena *arena);

#endif
