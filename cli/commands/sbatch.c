/* `berth sbatch` and `berth qsub`, which take the options of the real sbatch and qsub, and print
 * what those would print. */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "berth/os/log.h"
#include "client/follow.h"
#include "commands/commands.h"
#include "submit/bring_back.h"
#include "submit/dry_run.h"
#include "submit/send.h"

/* As in sbatch, these variables win over the script's lines, and the command line wins over
 * them. */
static void add_sbatch_variables(struct arena *arena, struct texts *words)
{
    static const char *const variables[][2] = {
        { "SBATCH_ACCOUNT", "account" },
        { "SBATCH_PARTITION", "partition" },
        { "SBATCH_QOS", "qos" },
        { "SBATCH_TIMELIMIT", "time" },
        { "SBATCH_CONSTRAINT", "constraint" },
        { "SBATCH_GRES", "gres" },
        { "SBATCH_GPUS", "gpus" },
        { "SBATCH_GPUS_PER_NODE", "gpus-per-node" },
        { "SBATCH_GPUS_PER_TASK", "gpus-per-task" },
        { "SBATCH_CPUS_PER_GPU", "cpus-per-gpu" },
        { "SBATCH_MEM_PER_NODE", "mem" },
        { "SBATCH_MEM_PER_CPU", "mem-per-cpu" },
        { "SBATCH_MEM_PER_GPU", "mem-per-gpu" },
        { "SBATCH_JOB_NAME", "job-name" },
        { "SBATCH_RESERVATION", "reservation" },
        { "SBATCH_EXPORT", "export" },
        { "SBATCH_OUTPUT", "output" },
        { "SBATCH_ERROR", "error" },
        { "SBATCH_INPUT", "input" },
        { "SBATCH_ARRAY_INX", "array" },
        { "SBATCH_SIGNAL", "signal" },
        { "SBATCH_CLUSTERS", "clusters" },
    };

    for (size_t i = 0; i < COUNT(variables); i++)
        if (*text_or(getenv(variables[i][0]), ""))
            LIST_ADD(arena, *words,
                     text_format(arena, "--%s=%s", variables[i][1], getenv(variables[i][0])));
}

static const char *script_of_command(struct arena *arena, const char *shell, const char *command)
{
    return text_format(arena, "#!%s\n%s\n", shell, command);
}

/* REST is what follows the options: a script and its arguments; "--" and a command, as in PBS Pro;
 * or nothing, for --wrap or a script on standard input. */
static int find_source(struct arena *arena, struct texts rest, struct job_source *source,
                       struct error *err)
{
    bool for_qsub = source->typed->for_qsub,
         has_dashes = rest.count > 0 && text_equal(rest.items[0], "--");
    struct header typed_only;

    if (header_read_with(arena, "", source->typed, &job_defaults.spec.resources, &typed_only, err)
        < 0)
        return -1;
    rest = (struct texts){ rest.items + has_dashes, rest.count - has_dashes };
    source->path = for_qsub ? "STDIN" : typed_only.control.wrap ? "wrap" : "sbatch";
    if (typed_only.control.wrap) {
        source->script = script_of_command(arena, "/bin/sh", typed_only.control.wrap);
        return rest.count > 0 ? fail(err, ERROR_USAGE, "give --wrap or a script, not both") : 0;
    }
    if (for_qsub && has_dashes && rest.count > 0) {
        source->script = script_of_command(arena, "/bin/sh", "exec \"$@\"");
        source->argv = rest;
        return 0;
    }
    if (rest.count > 0 && !text_equal(rest.items[0], "-")) {
        *source = (struct job_source){ rest.items[0], NULL, { rest.items + 1, rest.count - 1 },
                                       source->typed, true, source->project };
        return draft_read_script(arena, source->path, &source->script, err);
    }
    if (isatty(STDIN_FILENO))
        return fail(err, ERROR_USAGE, "it needs a script, as a file or on its standard input");
    return draft_read_script(arena, "/dev/stdin", &source->script, err);
}

static void print_id(const struct control *control, bool for_qsub, struct reference id)
{
    int64_t number = id.group ? array_number(id.group) : id.job;

    if (control->quiet && !control->parsable)
        return;
    if (for_qsub)
        printf("%" PRId64 "%s" QSUB_SUFFIX "\n", number, id.group ? "[]" : "");
    else
        printf("%s%" PRId64 "\n", control->parsable ? "" : "Submitted batch job ", number);
    fflush(stdout);
}

static int submit_as(struct invocation *call, bool for_qsub, struct error *err)
{
    struct arena *arena = call->arena;
    size_t count = header_count_options(arena, for_qsub, call->args);
    struct typed_options typed = { for_qsub };
    struct project project;
    struct job_source source = { .typed = &typed, .project = &project };
    struct session session;
    struct receipt receipt;
    struct job_views jobs;
    struct reference id;
    struct draft draft;

    if (!for_qsub)
        add_sbatch_variables(arena, &typed.words);
    texts_add_all(arena, &typed.words, (struct texts){ call->args.items, count });
    if (find_source(arena, (struct texts){ call->args.items + count, call->args.count - count },
                    &source, err)
            < 0
        || project_load(call, (struct texts){ 0 }, &project, err) < 0
        || draft_source(arena, &job_defaults, &source, &session, &draft, err) < 0)
        return -1;
    if (draft.control.tests_only)
        return dry_run(&session, &draft, false, err);
    if (send_job(&session, &draft, &receipt, err) < 0
        || parse_reference(arena, receipt.id, &id, err) < 0)
        return -1;
    print_id(&draft.control, for_qsub, id);
    if (!draft.control.quiet)
        receipt_print_notes(arena, &receipt);
    if (!draft.control.waits)
        return 0;
    int status = receipt_await(&session, &receipt, &jobs, err);

    if (status < 0)
        return -1;
    if (!jobs.items->started_at)
        log_line("%s", job_sentence(arena, jobs.items));
    return bring_back(&session, id, err) < 0 ? -1 : status;
}

static int sbatch(struct invocation *call, struct error *err)
{
    return submit_as(call, false, err);
}

static int qsub(struct invocation *call, struct error *err)
{
    return submit_as(call, true, err);
}

const struct command sbatch_command = {
    .name = "sbatch",
    .arguments = "[OPTION...] [SCRIPT [ARG...]]",
    .summary = "Submit with the options of sbatch, and print as it does",
    .details = "The job runs in a copy of this folder, and --wait brings back what it wrote.\n"
               "The ids of --dependency are those that this command prints.",
    .example = "berth sbatch --parsable --gres=gpu:1 --time=4:00:00 train.sh",
    .max_args = ANY_NUMBER,
    .reads_own_words = true,
    .run = sbatch,
};

const struct command qsub_command = {
    .name = "qsub",
    .arguments = "[OPTION...] [SCRIPT]",
    .summary = "Submit with the options of qsub, and print as it does",
    .details = "The job runs in a copy of this folder, and -W block=true brings back what it\n"
               "wrote. The ids of -W depend are those that this command prints.",
    .example = "berth qsub -l walltime=4:00:00 train.pbs",
    .max_args = ANY_NUMBER,
    .reads_own_words = true,
    .run = qsub,
};
