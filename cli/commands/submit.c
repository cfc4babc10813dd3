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
#include "files/snapshot.h"
#include "follow.h"
#include "once.h"
#include "output/terminal.h"

/* The job is offered first: the server may refuse it, or have these files already. */
static int send_job(struct session *session, struct spec *spec, const struct scan *scan,
                    json_t **receipt, struct error *err)
{
    struct call call = { "POST", "/v1/jobs" };
    struct snapshot snapshot;

    if (snapshot_pack(session->arena, scan, &snapshot, err) < 0)
        return -1;
    spec->snapshot = snapshot.digest;
    call.json = record_to_json(session->arena, &spec_schema, spec);
    if (call_once(session, &call, err) < 0
        && (err->kind != ERROR_NO_SNAPSHOT || snapshot_upload(session, &snapshot, err) < 0
            || call_once(session, &call, err) < 0))
        return -1;
    *receipt = call.answer_json;
    return 0;
}

/* RECEIPT is NULL after a dry run. */
static int submit_job(struct invocation *call, struct session *session, json_t **receipt,
                      struct error *err)
{
    const struct job_settings *settings = call->settings;
    struct spec spec;
    struct scan scan;

    *receipt = NULL;
    if (draft_job(call, &spec, &scan, err) < 0 || session_open(call->arena, session, err) < 0)
        return -1;
    return settings->dry_run ? dry_run(session, &spec, &scan, call->json, err)
                             : send_job(session, &spec, &scan, receipt, err);
}

static int64_t id_in(const json_t *receipt)
{
    return json_integer_value(json_array_get(json_object_get(receipt, "ids"), 0));
}

static int submit(struct invocation *call, struct error *err)
{
    struct session session;
    struct error unheeded; /* the job exists, whatever happens to this note */
    struct job_view job;
    json_t *receipt;

    if (submit_job(call, &session, &receipt, err) < 0)
        return -1;
    if (!receipt)
        return 0;
    if (call->json)
        return print_json(call->arena, receipt);
    printf("%" PRId64 "\n", id_in(receipt));
    session.has_answered = false;
    if (is_terminal(stderr) && job_fetch(&session, id_in(receipt), "", &job, NULL, &unheeded) == 0)
        log_line("%s. Follow it with: berth logs -f %" PRId64, job_sentence(call->arena, &job),
                 job.id);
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
    struct session session;
    struct job_view job;
    json_t *receipt;
    int64_t size;

    if (submit_job(call, &session, &receipt, err) < 0)
        return -1;
    if (!receipt)
        return 0;
    int64_t id = id_in(receipt);

    snprintf(farewell, sizeof farewell,
             "\nThe job goes on. `berth logs -f %" PRId64 "` follows it, and `berth cancel %" PRId64
             "` stops it.\n",
             id, id);
    signal(SIGINT, on_interrupt);
    log_line("submitted job %" PRId64, id);
    if (job_await_start(&session, id, err) < 0 || job_print_log(&session, id, true, &size, err) < 0
        || job_fetch(&session, id, "", &job, NULL, err) < 0)
        return -1;
    log_line("%s", job_sentence(call->arena, &job));
    return job.state == JOB_SUCCEEDED ? 0 : job.exit_code > 0 ? (int)job.exit_code : 1;
}

#define JOB_ARGUMENTS "SCRIPT [ARG...], or -- COMMAND [ARG...]"

const struct command submit_command = {
    .name = "submit",
    .arguments = JOB_ARGUMENTS,
    .summary = "Send a job to the best cluster, and print its id",
    .details = "It runs in a copy of this folder, less what .gitignore and .berthignore name.\n"
               "Options go before the script, and win over its #SBATCH lines.",
    .example = "berth submit train.sh\n  berth submit --gpus 2 --time 4h -- python train.py",
    .min_args = 1,
    .max_args = ANY_NUMBER,
    .flags = job_flags,
    .settings_size = sizeof(struct job_settings),
    .defaults = &job_defaults,
    .has_json = true,
    .passes_rest = true,
    .run = submit,
};

const struct command run_command = {
    .name = "run",
    .arguments = JOB_ARGUMENTS,
    .summary = "Submit, follow the log, and exit with the job's status",
    .details = "Ctrl-C stops following, and leaves the job running.",
    .example = "berth run --gpus 1 -- nvidia-smi",
    .min_args = 1,
    .max_args = ANY_NUMBER,
    .flags = job_flags,
    .settings_size = sizeof(struct job_settings),
    .defaults = &job_defaults,
    .passes_rest = true,
    .run = run,
};
