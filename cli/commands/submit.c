/* The commands submit and run. run submits a job, and then follows it. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "berth/os/log.h"
#include "client/follow.h"
#include "commands/commands.h"
#include "submit/draft.h"
#include "submit/send.h"

static int submit(struct invocation *call, struct error *err)
{
    struct session session;
    struct draft draft;

    return draft_job(call, &session, &draft, err) < 0 ? -1
                                                      : submit_draft(call, &session, &draft, err);
}

static char interrupt_message[160];

/* Ctrl-C only stops following. The job may have run for hours, so it is left running. */
static void on_interrupt(int number)
{
    _exit(write(STDERR_FILENO, interrupt_message, strlen(interrupt_message)) < 0 ? 1
                                                                                 : 128 + number);
}

static int run(struct invocation *call, struct error *err)
{
    const struct job_settings *settings = call->settings;
    struct session session;
    struct receipt receipt;
    struct job_view job;
    struct draft draft;
    int status = 0;

    if (draft_job(call, &session, &draft, err) < 0)
        return -1;
    if (settings->dry_run || draft.control.tests_only)
        return submit_draft(call, &session, &draft, err);
    if (send_job(&session, &draft, &receipt, err) < 0)
        return -1;
    receipt_print_notes(call->arena, &receipt);
    snprintf(interrupt_message, sizeof interrupt_message,
             "\nThe job goes on. `berth logs -f %s` follows it, and `berth cancel %s` stops it.\n",
             receipt.id, receipt.id);
    signal(SIGINT, on_interrupt);
    log_line("submitted %s %s", receipt.group ? "group" : "job", receipt.id);
    FOR_EACH (id, receipt.ids) {
        if (job_follow(&session, *id, 0, &job, err) < 0)
            return -1;
        if (job.state != JOB_SUCCEEDED && status == 0)
            status = job.exit_code > 0 ? (int)job.exit_code : 1;
    }
    return status;
}

const struct command submit_command = {
    .name = "submit",
    TAKES_A_JOB,
    .summary = "Send a job to the best cluster, and print its id",
    .details = "It runs in a copy of this folder, less what .gitignore and .berthignore name.\n"
               "Options go before the script, and win over its #SBATCH or #PBS lines.",
    .example = "berth submit train.sh\n  berth submit --gpus 2 --time 4h -- python train.py",
    .has_json = true,
    .everyday = true,
    .run = submit,
};

const struct command run_command = {
    .name = "run",
    TAKES_A_JOB,
    .summary = "Submit, follow the log, and exit with the job's status",
    .details = "Ctrl-C stops following, and leaves the job running.\n"
               "Of a group it prints each task's log in turn.",
    .example = "berth run --gpus 1 -- nvidia-smi",
    .everyday = true,
    .run = run,
};
