/* The one file here that needs Linux. */
#include "berth/os/process.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <poll.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "berth/base/clock.h"
#include "berth/base/limits.h"
#include "berth/os/file.h"

#define OUTPUT_LIMIT (64 * MIB)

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

/* Until exec the child has the memory of a threaded program, so only system calls are safe. */
static bool prepare_child(const struct process *process, int out, int errors)
{
    int in = process->input_fd > 0 ? process->input_fd : open("/dev/null", O_RDONLY);
    sigset_t none;

    out = process->output_fd > 0 ? process->output_fd : out;
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (setsid() < 0 || dup2(in, STDIN_FILENO) < 0 || dup2(out, STDOUT_FILENO) < 0
        || dup2(errors, STDERR_FILENO) < 0 || (process->folder && chdir(process->folder) < 0))
        return false;
    if (process->kept_fd > 0
        && (dup2(process->kept_fd, PROCESS_KEPT_FD) < 0 || fcntl(PROCESS_KEPT_FD, F_SETFD, 0) < 0))
        return false;
    close_from(PROCESS_KEPT_FD + (process->kept_fd > 0));
    if (process->uid > 0
        && (setgroups(0, NULL) < 0 || setgid(process->gid) < 0 || setuid(process->uid) < 0))
        return false;
    return !process->dies_with_parent || prctl(PR_SET_PDEATHSIG, SIGTERM) == 0;
}

/* Copying its page tables would be an idle agent's largest cost, and glibc 2.17's posix_spawn()
 * cannot do what prepare_child() does. Only setuid() needs a copy: it signals the other threads. */
static pid_t start_child(const struct process *process, int out, int errors, const char *program,
                         char **argv, char **environment)
{
    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    pid_t pid = process->uid > 0 ? fork() : vfork();

    if (pid == 0) {
        if (prepare_child(process, out, errors))
            execve(program, argv, environment);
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
    sigset_t all, mask;

    if (!program || access(program, X_OK) < 0)
        return fail(err, ERROR_NOT_FOUND, "cannot find the program %s", name);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask); /* no handler of ours may run in the child */
    pid_t pid = start_child(process, out, errors, program, argv, environment);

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

/* Reads what the two pipes have within WAIT_MS. Returns how many had news, or -1 if too much. */
static int drain(struct pollfd pipes[2], struct buf outputs[2], int wait_ms)
{
    int ready = poll(pipes, 2, wait_ms);

    for (int i = 0; i < 2 && ready > 0; i++) {
        char block[16 * KIB];
        ssize_t size = pipes[i].revents ? read(pipes[i].fd, block, sizeof block) : -1;

        if (size == 0)
            pipes[i].fd = -1;
        if (size > 0 && !buf_add(&outputs[i], block, size))
            return -1;
    }
    return MAX(ready, 0);
}

/* Follows the child, not its pipes: a helper that it left behind may hold them open for ever. */
static bool collect(pid_t pid, struct pollfd pipes[2], struct buf outputs[2], int64_t deadline,
                    int *status)
{
    bool ended = false;

    for (int news = 1; !ended || news > 0;) {
        ended = ended || process_ended(pid, status);
        news = drain(pipes, outputs, ended ? 0 : pipes[0].fd < 0 && pipes[1].fd < 0 ? 1 : 50);
        if (news < 0 || clock_steady() > deadline) {
            if (!ended) {
                kill(-pid, SIGKILL);
                waitpid(pid, NULL, 0);
            }
            return false;
        }
    }
    return true;
}

int process_run(struct arena *arena, const struct process *process, int64_t timeout_ms,
                struct process_result *result, struct error *err)
{
    struct buf outputs[2] = { { .arena = arena, .limit = OUTPUT_LIMIT },
                              { .arena = arena, .limit = OUTPUT_LIMIT } };
    int out[2] = { -1, -1 }, errors[2] = { -1, -1 };
    pid_t pid = pipe2(out, O_CLOEXEC) < 0 || pipe2(errors, O_CLOEXEC) < 0
                    ? fail_errno(err, "cannot make a pipe")
                    : spawn(arena, process, out[1], errors[1], err);
    struct pollfd pipes[2] = { { out[0], POLLIN, 0 }, { errors[0], POLLIN, 0 } };

    close(out[1]);
    close(errors[1]);
    if (pid > 0 && !collect(pid, pipes, outputs, clock_steady() + timeout_ms, &result->status))
        pid = fail(err, ERROR_UNAVAILABLE, "%s gave no complete answer within %s",
                   process->argv.items[0], format_duration(arena, timeout_ms / SECOND_MS));
    close(out[0]);
    close(errors[0]);
    result->out = buf_text(&outputs[0]);
    result->out_size = outputs[0].size;
    result->errors = buf_text(&outputs[1]);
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

    /* After an upgrade the path ends in " (deleted)", but the link itself still runs. */
    if (readlink("/proc/self/exe", path, PATH_MAX - 1) < 0 || access(path, X_OK) < 0)
        return "/proc/self/exe";
    return path;
}
