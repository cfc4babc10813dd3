/* `berth status`, which a workflow tool such as Snakemake polls for each job that it has sent. */
#include <stdio.h>

#include "berth/os/log.h"
#include "client/follow.h"
#include "commands/commands.h"
#include "submit/workdir.h"

static const char *word_for(enum job_state state)
{
    return state == JOB_SUCCEEDED ? "success" : job_state_is_final(state) ? "failed" : "running";
}

/* Snakemake gives up the whole workflow if this command fails, although jobs go on while the server
 * is down. So a job is "running" until the server says that it has ended. */
static int status(struct invocation *call, struct error *err)
{
    struct job_outline outline = { .state = JOB_WAITING };
    struct session session;
    struct reference id;

    if (call->args.count == 0)
        return fail(err, ERROR_USAGE, "it needs the id of a job; `berth ls` lists your jobs");
    if (command_arg(call, 0, parse_reference, &id, err) < 0
        || session_open(call->arena, &session, err) < 0)
        return -1;
    if (outline_fetch(&session, id, &outline, err) < 0) {
        if (err->kind != ERROR_UNAVAILABLE)
            return -1;
        log_line("warning: %s", err->text);
    }
    puts(word_for(outline.state));
    return 0;
}

const struct command status_command = {
    .name = "status",
    .arguments = "ID",
    .summary = "Print running, success or failed, as Snakemake expects",
    .details = "A job that waits is \"running\" too, as is any job while the server is down.\n"
               "Snakemake's --cluster-cancel takes a program without arguments: berth-cancel,\n"
               "which `berth connect` puts beside berth. Any link to berth of that name will do.",
    .example = "berth status 12\n"
               "  snakemake -j 20 --cluster 'berth submit --here --cpus {threads}' \\\n"
               "    --cluster-status 'berth status' --cluster-cancel berth-cancel",
    .max_args = 1,
    .run = status,
};
