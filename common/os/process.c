/* Every child of Berth's programs starts in spawn(): fork or vfork, prepare_child(), then exec.
 * POSIX is enough for this file. A build for Linux uses a few calls of Linux as well. */
#include "berth/os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "berth/base/clock.h"
#include "berth/base/limits.h"
#include "berth/os/file.h"

#if defined __linux__ && defined _GNU_SOURCE
#define HAS_LINUX_CALLS
#include <grp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#else
extern char **environ;
#endif

#define OUTPUT_LIMIT_MIB 64
#define LAST_SIGNAL 128 /* on any system; POSIX has no constant for this */

static char **null_terminated(struct arena *arena, struct texts texts)
{
    char **vector = arena_alloc(arena, (texts.count + 1) * sizeof *vector);

    for (size_t i = 0; i < texts.count; i++)
        vector[i] = (char *)texts.items[i];
    return vector;
}

static void close_from(int first)
{
#ifdef SYS_close_range
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
#endif
    for (int fd = first; fd < 1024; fd++)
        close(fd);
}

/* Only Linux can change the user or signal the parent's death. Elsewhere a child is not told that
 * its parent has ended, and a change of user fails: POSIX cannot drop root's supplementary
 * groups. */
static bool set_user_and_death_signal(const struct process *process)
{
#ifdef HAS_LINUX_CALLS
    if (process->uid > 0
        && (setgroups(0, NULL) < 0 || setgid(process->gid) < 0 || setuid(process->uid) < 0))
        return false;
    return !process->dies_with_parent || prctl(PR_SET_PDEATHSIG, SIGTERM) == 0;
#else
    return process->uid == 0;
#endif
}

/* spawn() has blocked all signals. A signal that the parent ignores stays ignored in a foreground
 * child, as it would under a shell. */
static void reset_signals(const struct process *process)
{
    sigset_t none;

    for (int number = 1; number <= LAST_SIGNAL; number++)
        if (signal(number, SIG_DFL) == SIG_IGN && process->in_foreground)
            signal(number, SIG_IGN);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Gives the child a session of its own, and only the descriptors that are meant for it. */
static bool detach(const struct process *process, int out, int errors)
{
    int in = process->input_fd > 0 ? process->input_fd : open("/dev/null", O_RDONLY);

    out = process->output_fd > 0 ? process->output_fd : out;
    if (setsid() < 0 || dup2(in, STDIN_FILENO) < 0 || dup2(out, STDOUT_FILENO) < 0
        || dup2(errors, STDERR_FILENO) < 0)
        return false;
    if (process->kept_fd > 0
        && (dup2(process->kept_fd, PROCESS_KEPT_FD) < 0 || fcntl(PROCESS_KEPT_FD, F_SETFD, 0) < 0))
        return false;
    close_from(PROCESS_KEPT_FD + (process->kept_fd > 0));
    return true;
}

static bool redirect(const struct process *process)
{
    return (process->input_fd <= 0 || dup2(process->input_fd, STDIN_FILENO) >= 0)
           && (process->output_fd <= 0 || dup2(process->output_fd, STDOUT_FILENO) >= 0);
}

/* Until exec the child has the memory of a threaded program, so only system calls are safe. */
static bool prepare_child(const struct process *process, int out, int errors)
{
    reset_signals(process);
    return (process->in_foreground ? redirect(process) : detach(process, out, errors))
           && (!process->folder || chdir(process->folder) == 0)
           && set_user_and_death_signal(process);
}

/* Uses vfork(), since copying the page tables in fork() would be an idle agent's largest cost, and
 * glibc 2.17's posix_spawn() cannot do what prepare_child() does. Only a change of user needs
 * fork(): setuid() signals the other threads, whose memory a vfork child shares. */
static pid_t start_child(const struct process *process, int out, int errors, const char *program,
                         char **argv, char **environment, struct bytes complaint)
{
    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
#ifdef HAS_LINUX_CALLS
    pid_t pid = process->uid > 0 ? fork() : vfork();
#else
    pid_t pid = fork();
#endif

    if (pid == 0) {
        if (prepare_child(process, out, errors))
            execve(program, argv, environment);
        (void)!write(STDERR_FILENO, complaint.data, complaint.size);
        _exit(127);
    }
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    return pid;
}

static pid_t spawn(struct arena *arena, const struct process *process, int out, int errors,
                   struct error *err)
{
    const char *name = process->argv.items[0];
    const char *program = strchr(name, '/') ? name : file_find_program(arena, name);
    char **argv = null_terminated(arena, process->argv);
    char **environment = null_terminated(arena, process->environment);
    struct bytes complaint = bytes_of(text_format(arena, "cannot start %s\n", name));
    sigset_t all, mask;

    if (!program || access(program, X_OK) < 0)
        return fail(err, ERROR_NOT_FOUND, "cannot find the program %s", name);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask); /* no handler of ours may run in the child */
    pid_t pid = start_child(process, out, errors, program, argv, environment, complaint);

    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return pid < 0 ? fail_errno(err, "cannot start %s", name) : pid;
}

pid_t process_start(struct arena *arena, const struct process *process, struct error *err)
{
    const char *path = text_or(process->log, "/dev/null");
    int log = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

    if (log < 0)
        return fail_errno(err, "cannot write %s", path);
    pid_t pid = spawn(arena, process, log, log, err);

    close(log);
    return pid;
}

bool process_ended(pid_t pid, int *status)
{
    int raw;

    if (waitpid(pid, &raw, WNOHANG) != pid)
        return false;
    *status = WIFSIGNALED(raw) ? 128 + WTERMSIG(raw) : WEXITSTATUS(raw);
    return true;
}

/* In each array, index 0 is a child's standard output and index 1 its standard error. */
struct streams {
    struct pollfd pipes[2];
    struct buf unread[2];
    struct line_reader reader; /* of the standard output */
};

/* Gives the READER the lines that the last ADDED bytes have completed, and keeps the rest in
 * UNREAD. */
static void pass_lines(struct line_reader reader, struct buf *unread, size_t added)
{
    char *line = unread->data, *stop = line + unread->size;

    for (char *end = stop - added; (end = memchr(end, '\n', stop - end)); line = ++end) {
        *end = '\0';
        reader.take(reader.context, line);
    }
    unread->size = stop - line;
    if (line > unread->data)
        memmove(unread->data, line, unread->size + 1);
}

/* Waits up to WAIT_MS, and reads what the two pipes have. Returns how many pipes were ready, or -1
 * if the output is over its limit. */
static int drain(struct streams *streams, int wait_ms)
{
    struct pollfd *pipes = streams->pipes;
    int ready = poll(pipes, 2, wait_ms);

    for (int i = 0; i < 2 && ready > 0; i++) {
        char block[16 * KIB];
        ssize_t size = pipes[i].revents ? read(pipes[i].fd, block, sizeof block) : -1;

        if (size == 0)
            pipes[i].fd = -1;
        if (size > 0 && !buf_add(&streams->unread[i], block, size))
            return -1;
        if (size > 0 && i == 0 && streams->reader.take)
            pass_lines(streams->reader, &streams->unread[0], size);
    }
    return MAX(ready, 0);
}

/* Collects output until the child has ended, not until its pipes close: a background process that
 * the child left behind may keep them open for ever. */
static int collect(struct arena *arena, const char *name, pid_t pid, struct streams *streams,
                   int64_t timeout_ms, int *status, struct error *err)
{
    int64_t deadline = clock_steady() + timeout_ms;
    bool ended = false;

    for (int ready = 1; !ended || ready > 0;) {
        bool has_hung_up = streams->pipes[0].fd < 0 && streams->pipes[1].fd < 0;

        ended = ended || process_ended(pid, status);
        ready = drain(streams, ended ? 0 : has_hung_up ? 1 : 50);
        if (ready >= 0 && clock_steady() <= deadline)
            continue;
        if (!ended) {
            kill(-pid, SIGKILL);
            waitpid(pid, NULL, 0);
        }
        if (ready < 0)
            return fail(err, ERROR_UNAVAILABLE, "%s printed more than the %d MiB that Berth reads",
                        name, OUTPUT_LIMIT_MIB);
        return fail(err, ERROR_UNAVAILABLE, "%s gave no complete answer within %s", name,
                    format_duration(arena, timeout_ms / SECOND_MS));
    }
    return 0;
}

/* Another thread may start a child between pipe() and fcntl(). That does no harm, since such a
 * child closes the pipe's ends in detach(). */
bool process_open_pipe(int ends[2])
{
    return pipe(ends) == 0 && fcntl(ends[0], F_SETFD, FD_CLOEXEC) == 0
           && fcntl(ends[1], F_SETFD, FD_CLOEXEC) == 0;
}

int process_run(struct arena *arena, const struct process *process, int64_t timeout_ms,
                struct process_result *result, struct error *err)
{
    const struct buf empty = { .arena = arena, .limit = OUTPUT_LIMIT_MIB * MIB };
    int out[2] = { -1, -1 }, errors[2] = { -1, -1 };
    pid_t pid = process_open_pipe(out) && process_open_pipe(errors)
                    ? spawn(arena, process, out[1], errors[1], err)
                    : fail_errno(err, "cannot make a pipe");
    struct streams streams = { { { .fd = out[0], .events = POLLIN },
                                 { .fd = errors[0], .events = POLLIN } },
                               { empty, empty },
                               process->reader };

    close(out[1]);
    close(errors[1]);
    if (pid > 0
        && collect(arena, process->argv.items[0], pid, &streams, timeout_ms, &result->status, err)
               < 0)
        pid = -1;
    close(out[0]);
    close(errors[0]);
    if (pid > 0 && process->reader.take && streams.unread[0].size > 0) {
        process->reader.take(process->reader.context, streams.unread[0].data);
        streams.unread[0] = empty;
    }
    result->out = buf_text(&streams.unread[0]);
    result->out_size = streams.unread[0].size;
    result->errors = buf_text(&streams.unread[1]);
    return pid < 0 ? -1 : 0;
}

struct texts process_variables(struct arena *arena, struct texts names)
{
    struct texts variables = { 0 };

    FOR_EACH (name, names) {
        const char *value = getenv(*name);

        if (value)
            LIST_ADD(arena, variables, text_format(arena, "%s=%s", *name, value));
    }
    return variables;
}

struct texts process_environment(struct arena *arena)
{
    struct texts variables = { 0 };

    for (char **variable = environ; *variable; variable++)
        LIST_ADD(arena, variables, *variable);
    return variables;
}

const char *process_account(struct arena *arena)
{
    struct passwd entry, *found = NULL;

    getpwuid_r(getuid(), &entry, arena_alloc(arena, 16 * KIB), 16 * KIB, &found);
    return found ? found->pw_name : NULL;
}

const char *process_self(struct arena *arena)
{
    char *path = arena_alloc(arena, PATH_MAX);

    /* After an upgrade the link's target ends in " (deleted)", but the link itself can still be
     * run. */
    if (readlink("/proc/self/exe", path, PATH_MAX - 1) < 0 || access(path, X_OK) < 0)
        return "/proc/self/exe";
    return path;
}
