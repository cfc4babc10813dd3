#include "setup/login_shell.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "berth/base/clock.h"
#include "berth/base/utf8.h"
#include "berth/os/file.h"
#include "berth/os/process.h"

#define TIMEOUT_MS (120 * SECOND_MS)
#define MARK "berth-environment"

/* The same words mean the same to sh, csh and fish. */
#define REPORT "exec /bin/sh -c 'echo; echo " MARK "; umask; exec /usr/bin/env -0'\n"

/* The command is on the shell's input as well as after -c: csh takes no -c beside -l, and a profile
 * that ends in `exec zsh` loses the -c. */
static int run_shell(struct arena *arena, const char *shell, struct process_result *result,
                     struct error *err)
{
    struct process process = {
        strstr(path_base(shell), "csh") ? TEXTS(shell, "-l") : TEXTS(shell, "-l", "-c", REPORT),
        process_environment(arena),
        .input_fd = file_open_temporary(arena, err),
    };

    if (process.input_fd < 0 || file_write_all(process.input_fd, bytes_of(REPORT), err) < 0)
        return -1;
    lseek(process.input_fd, 0, SEEK_SET);
    return process_run(arena, &process, TIMEOUT_MS, result, err);
}

int login_shell_adopt(struct arena *arena, struct error *err)
{
    const char *shell = text_or(getenv("SHELL"), "/bin/sh"), *mark = "\n" MARK "\n";
    struct process_result result;

    if (run_shell(arena, shell, &result, err) < 0)
        return -1;
    const char *report = memmem(result.out, result.out_size, mark, strlen(mark));
    const char *end = result.out + result.out_size;
    struct texts complaints = text_words(arena, result.errors, "\r\n");
    char *rest;

    if (!report)
        return fail(err, ERROR_REFUSED,
                    "`%s -l` ended before it ran a command (%s); make its profile work without a "
                    "terminal",
                    shell,
                    complaints.count > 0 ? utf8_cut(arena, *LIST_LAST(complaints), 200)
                                         : "it gave no reason");
    umask((mode_t)strtol(report + strlen(mark), &rest, 8) & 0077);
    clearenv();
    for (const char *variable = rest + 1; variable < end; variable += strlen(variable) + 1)
        if (strchr(variable, '='))
            setenv(text_until(arena, variable, "="), strchr(variable, '=') + 1, true);
    return 0;
}
