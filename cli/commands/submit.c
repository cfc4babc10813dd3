/* submit, and run, which goes on to follow the job. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "berth/log.h"
#include "commands/commands.h"
#include "draft.h"
#include "dry_run.h"
#include "follow.h"
#include "output/terminal.h"
#include "send.h"

static int submit(struct invocation *call, struct error *err)
{
    const struct job_settings *settings = call->settings;
    struct error unheeded; /* the job exists, whatever happens to the note about it */
    struct session session;
    struct job_view job;
    struct draft draft;
    json_t *receipt;
    int64_t id;

    if (draft_job(call, &session, &draft, err) < 0)
        return -1;
    if (settings->dry_run)
        return dry_run(&session, &draft.spec, &draft.scan, call->json, err);
    if (send_job(&session, &draft, &id, &receipt, err) < 0)
        return -1;
    if (call->json)
        return print_json(call->arena, receipt);
    printf("%" PRId64 "\n", id);
    session.has_answered = false;
    if (is_terminal(stderr) && job_fetch(&session, id, "", &job, NULL, &unheeded) == 0)
        log_line("%s. Follow it with: berth logs -f %" PRId64, job_sentence(call->arena, &job), id);
    return 0;
}

static char farewell[160];

/* A job is worth more than a terminal, so an interrupt leaves it running. */
static void on_interrupt(int number)
{
    _exit(write(STDERR_FILENO, farewell, strlen(farewell)) < 0 ? 1 : 128 + number);
}

static int run(struct invocation *call, struct error *err)
{
    const struct job_settings *settings = call->settings;
    struct session session;
    struct job_view job;
    struct draft draft;
    int64_t id;

    if (settings->dry_run)
        return submit(call, err);
    if (draft_job(call, &session, &draft, err) < 0
        || send_job(&session, &draft, &id, NULL, err) < 0)
        return -1;
    snprintf(farewell, sizeof farewell,
             "\nThe job goes on. `berth logs -f %" PRId64 "` follows it, and `berth cancel %" PRId64
             "` stops it.\n",
             id, id);
    signal(SIGINT, on_interrupt);
    log_line("submitted job %" PRId64, id);
    if (job_follow(&session, id, &job, err) < 0)
        return -1;
    return job.state == JOB_SUCCEEDED ? 0 : job.exit_code > 0 ? (int)job.exit_code : 1;
}

const struct command submit_command = {
    .name = "submit",
    TAKES_A_JOB,
    .summary = "Send a job to the best cluster, and print its id",
    .details = "It runs in a copy of this folder, less what .gitignore and .berthignore name.\n"
               "Options go before the script, and win over its #SBATCH or #PBS lines.",
    .example = "berth submit train.sh\n  berth submit --gpus 2 --time 4h -- python train.py",
    .has_json = true,
    .run = submit,
};

const struct command run_command = {
    .name = "run",
    TAKES_A_JOB,
    .summary = "Submit, follow the log, and exit with the job's status",
    .details = "Ctrl-C stops following, and leaves the job running.",
    .example = "berth run --gpus 1 -- nvidia-smi",
    .run = run,
};
