#include "connect/link.h"

#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "berth/base/clock.h"
#include "berth/base/embedded.h"
#include "berth/os/file.h"
#include "berth/os/process.h"

#define LONGEST_DESTINATION 200
#define CHECK_EVERY_MS 10

extern const struct embedded_file connect_files[];

int parse_ssh_destination(struct arena *arena, const char *text, void *out, struct error *err)
{
    if (!text_made_of(text, LETTERS DIGITS "._-@+:") || strchr("-@", *text)
        || strlen(text) > LONGEST_DESTINATION || text[strlen(text) - 1] == '@')
        return fail(err, ERROR_INVALID,
                    "'%.80s' is not HOST or USER@HOST, of at most %d characters; a port or a jump "
                    "host goes into ~/.ssh/config",
                    text, LONGEST_DESTINATION);
    return parse_text(arena, text, out, err);
}

/* The account's shell may be csh or fish, so all that it is asked to do is to run sh. */
int ssh_link_open(struct arena *arena, const char *destination, const char *digest,
                  struct ssh_link *link, struct error *err)
{
    const char *script = text_format(arena, "digest=%s\n%s", digest, connect_files[0].text);
    int input[2], output[2];
    struct error ignored; /* the first read shows that ssh has ended */

    if (!process_open_pipe(input) || !process_open_pipe(output))
        return fail_errno(err, "cannot make a pipe");
    struct process ssh = { TEXTS("ssh", "-T", "-o", "ClearAllForwardings=yes", "-o",
                                 "ServerAliveInterval=30", "--", destination, "exec /bin/sh"),
                           process_environment(arena), .input_fd = input[0], .output_fd = output[1],
                           .in_foreground = true };

    *link = (struct ssh_link){ process_start(arena, &ssh, err), input[1], fdopen(output[0], "r") };
    close(input[0]);
    close(output[1]);
    if (link->pid < 0) {
        ssh_link_close(link);
        return -1;
    }
    signal(SIGPIPE, SIG_IGN);
    file_write_all(link->to_cluster, bytes_of(script), &ignored);
    return 0;
}

int ssh_link_close(struct ssh_link *link)
{
    int status = 0;

    close(link->to_cluster);
    fclose(link->from_cluster);
    while (link->pid > 0 && !process_ended(link->pid, &status))
        clock_sleep(CHECK_EVERY_MS);
    return status;
}
