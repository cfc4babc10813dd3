/* `berth-agent serve-job`: what the agent's own scheduler job runs; see daemon/service_job.h. */
#include "commands/commands.h"
#include "daemon/service_job.h"

static int serve_job(struct invocation *call, struct error *err)
{
    const struct dir_settings *settings = call->settings;

    return service_job_run(call->arena, settings->dir, call->args.items[0], call->args.items[1],
                           err);
}

static const struct flag flags[] = { DIR_FLAG, { 0 } };

const struct command serve_job_command = {
    .name = "serve-job",
    .arguments = "TICKET ID",
    .summary = "Queue the agent's next job, and run the agent",
    .example = "(the job of `berth-agent autostart job` runs this)",
    .min_args = 2,
    .max_args = 2,
    .flags = flags,
    .settings_size = sizeof(struct dir_settings),
    .hidden = true,
    .run = serve_job,
};
