#include "backup/pg_tool.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "berth/base/limits.h"
#include "berth/os/file.h"
#include "db/postgres.h"

static int start(struct arena *arena, struct process *process, bool we_read, struct pg_tool *tool,
                 struct error *err)
{
    int ends[2];

    /* With these signals ignored, a write fails with an ordinary error if the tool has ended early,
     * or if the limit on file size is reached. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    *tool = (struct pg_tool){ arena, .errors = memfd_create("errors", MFD_CLOEXEC) };
    if (tool->errors < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return fail_errno(err, "cannot make a pipe");
    int theirs = ends[we_read];

    *(we_read ? &process->output_fd : &process->input_fd) = theirs;
    process->log = text_format(arena, "/proc/self/fd/%d", tool->errors);
    tool->pipe = ends[!we_read];
    tool->pid = process_start(arena, process, err);
    close(theirs);
    return MIN(tool->pid, 0);
}

int pg_tool_start_dump(struct arena *arena, const char *dir, const char *url, struct pg_tool *tool,
                       struct error *err)
{
    struct process process;

    if (postgres_client(arena, dir, url, "pg_dump", &process, err) < 0)
        return -1;
    texts_add_all(arena, &process.argv, TEXTS("--format=custom", "--compress=0"));
    return start(arena, &process, true, tool, err);
}

int pg_tool_start_restore(struct arena *arena, const char *dir, const char *url,
                          struct pg_tool *tool, struct error *err)
{
    struct process process;

    if (postgres_client(arena, dir, url, "pg_restore", &process, err) < 0)
        return -1;
    texts_add_all(arena, &process.argv,
                  TEXTS("--single-transaction", "--no-owner", "--no-privileges", "--no-comments",
                        "--no-tablespaces"));
    return start(arena, &process, false, tool, err);
}

int pg_tool_finish(struct pg_tool *tool, struct error *err)
{
    struct bytes message = { "" };
    int status = -1;

    close(tool->pipe);
    waitpid(tool->pid, &status, 0);
    if (status != 0)
        file_read_at(tool->arena, tool->errors, 0, KIB, &message, err);
    close(tool->errors);
    if (status == 0)
        return 0;
    return fail(err, ERROR_INTERNAL, "%s",
                message.size > 0 ? text_until(tool->arena, message.data, "\n")
                                 : "PostgreSQL's pg_dump or pg_restore was killed");
}
