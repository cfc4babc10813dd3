#include "files/git.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "berth/clock.h"
#include "berth/file.h"
#include "berth/limits.h"

#define PATIENCE_MS 3000 /* a large tree on a slow file system must not hold up the job */

extern char **environ;

/* This saves most jobs outside a repository the start of a program. */
static bool is_in_repository(struct arena *arena)
{
    for (const char *folder = path_real(arena, "."); folder; folder = path_parent(arena, folder)) {
        if (file_exists(path_join(arena, folder, ".git")))
            return true;
        if (text_equal(folder, "/"))
            break;
    }
    return false;
}

/* Up to the end, or the first KiB. False if that takes too long. */
static bool read_start(int fd, struct buf *output)
{
    int64_t deadline = clock_steady() + PATIENCE_MS;
    char block[KIB];

    for (ssize_t size = 1; size > 0 && output->size < sizeof block;) {
        if (poll(&(struct pollfd){ fd, POLLIN }, 1, (int)MAX(0, deadline - clock_steady())) <= 0)
            return false;
        size = read(fd, block, sizeof block);
        buf_add(output, block, MAX(size, 0));
    }
    return true;
}

/* The start of what it prints, or NULL. It takes no lock, and starts no file monitor. */
static const char *ask_git(struct arena *arena, const char *question)
{
    struct texts argv = text_words(
        arena, text_format(arena, "git --no-optional-locks -c core.fsmonitor= %s", question), " ");
    struct buf output = { .arena = arena };
    posix_spawn_file_actions_t actions;
    int ends[2];
    pid_t pid;

    LIST_ADD(arena, argv, NULL);
    if (pipe(ends) < 0)
        return NULL;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    bool started = posix_spawnp(&pid, "git", &actions, NULL, (char **)argv.items, environ) == 0;

    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    bool answered = started && read_start(ends[0], &output);

    close(ends[0]);
    if (started) {
        kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);
    }
    return answered ? buf_text(&output) : NULL;
}

/* A file that is not tracked makes it dirty too: it travels with the job, and no commit has it. */
struct revision git_revision(struct arena *arena)
{
    struct revision revision = { 0 };

    if (!is_in_repository(arena))
        return revision;
    const char *status = ask_git(arena, "status --porcelain=v2 --branch --untracked-files=normal");
    struct texts lines = text_words(arena, text_or(status, ""), "\n");

    FOR_EACH (line, lines) {
        revision.commit = text_or(text_after(*line, "# branch.oid "), revision.commit);
        revision.dirty |= **line != '#';
    }
    if (!revision.commit) /* too slow or too old to say more, so it is not known to be clean */
        revision = (struct revision){
            text_trim(arena, text_or(ask_git(arena, "rev-parse --verify -q HEAD"), "")), true
        };
    return is_commit(revision.commit) ? revision : (struct revision){ 0 };
}
