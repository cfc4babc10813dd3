#include "commands/commands.h"
#include "submit/everywhere.h"

static int prepare(struct invocation *call, struct error *err)
{
    struct job_settings *settings = call->settings;
    struct session session;
    struct draft draft;

    settings->spec.needs.prepare = true;
    if (draft_job(call, &session, &draft, err) < 0)
        return -1;
    return prepare_everywhere(&session, &draft, settings->dry_run, err);
}

const struct command prepare_command = {
    .name = "prepare",
    TAKES_A_JOB,
    .summary = "Run an install or a download on each cluster",
    .details = "It runs where there is network: in the partition that the agent's profile marks\n"
               "with `prepare`, or else on the login node. It prints each log, and exits with 0\n"
               "if all succeeded.",
    .example = "berth prepare --cluster jeanzay,yen -- pip install --user -r requirements.txt",
    .run = prepare,
};
