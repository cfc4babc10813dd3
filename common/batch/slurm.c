#include <inttypes.h>

#include "dialect.h"

PRINTF_LIKE(2) static void directive(struct buf *script, const char *format, ...)
{
    va_list args;

    buf_printf(script, "#SBATCH ");
    va_start(args, format);
    buf_vprintf(script, format, args);
    va_end(args);
    buf_printf(script, "\n");
}

/* Counts are written for each node wherever they divide evenly: launchers such as Lightning
 * read SLURM_NTASKS_PER_NODE, and some sites accept only --gres. */
static void write_shape(struct buf *script, const struct shape *shape, const char *gres)
{
    const char *type = gres ? text_format(script->arena, "%s:", gres) : "";

    directive(script, "--nodes=%" PRId64, shape->nodes);
    if (shape->tasks)
        directive(script, "--ntasks=%" PRId64, shape->tasks);
    if (shape->tasks && shape->tasks % shape->nodes == 0)
        directive(script, "--ntasks-per-node=%" PRId64, shape->tasks / shape->nodes);
    if (shape->cpus_per_task)
        directive(script, "--cpus-per-task=%" PRId64, shape->cpus_per_task);
    if (shape->gpus && shape->gpus % shape->nodes == 0)
        directive(script, "--gres=gpu:%s%" PRId64, type, shape->gpus / shape->nodes);
    else if (shape->gpus)
        directive(script, "--gpus=%s%" PRId64, type, shape->gpus);
    if (shape->mem_per_node_mib)
        directive(script, "--mem=%" PRId64 "M", shape->mem_per_node_mib);
    if (shape->whole_nodes)
        directive(script, "--exclusive");
    directive(script, "--time=%s", format_clock(script->arena, shape->time_s));
}

static void write_directives(struct buf *script, const struct batch *batch, const char *log)
{
    const struct offer *offer = batch->offer;

    if (offer->partition)
        directive(script, "--partition=%s", offer->partition);
    if (offer->account)
        directive(script, "--account=%s", offer->account);
    write_shape(script, batch->shape, offer->gres);
    FOR_EACH (option, offer->options)
        directive(script, "%s", *option);

    /* These come last, so that no option of the offer can undo them. --export=NONE would break
     * srun, and without --propagate=NONE the login node's CPU limit follows the job. */
    directive(script, "--job-name=" BATCH_NAME_PREFIX "%s", batch->token);
    if (batch->spec->policy.interactive) {
        directive(script, "--propagate=NONE");
        return;
    }
    directive(script, "--output=\"%s\"", log);
    directive(script, "--open-mode=append --export=ALL --propagate=NONE --ignore-pbs");
}

const struct dialect slurm_dialect = {
    .scheduler = "slurm",
    .job_id = "$SLURM_JOB_ID",
    .restarts = "${SLURM_RESTART_COUNT:-0}",
    .hosts = "scontrol show hostnames",
    .write_directives = write_directives,
    .qos_option = "--qos=",
    .avoid_option = "--exclude=",
    .after_option = "--dependency=afterany:",
    .interactive = "srun --pty",
    .before_script = "/bin/bash",
    .login_shell = "bash -l",
    .attach = "srun --jobid={id} --overlap --nodes=1 --ntasks=1 --chdir={work} --pty bash -l",
};
