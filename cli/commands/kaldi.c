#include "commands/commands.h"
#include "kaldi/launch.h"

static int kaldi(struct invocation *call, struct error *err)
{
    return kaldi_launch("berth kaldi", call->args);
}

/* These flags are only for --help. kaldi/arguments.c parses the command line, by Kaldi's rules. */
static const struct flag flags[] = {
    { "--config", "FILE", .help = "instead of conf/slurm.conf, conf/queue.conf or the defaults" },
    { "--gpu", "N", .help = "GPUs for each task, as the config says" },
    { "--mem", "SIZE", .help = "memory, as the config says; by default for each CPU" },
    { "--num-threads", "N", .help = "CPUs for each task, as the config says" },
    { "--time", "TIME", .help = "the time limit, as the config says; by default as in Slurm" },
    { "--max-jobs-run", "N", .help = "at most this many tasks at once" },
    { "--gpu-mem", "SIZE", .help = "at least this much on each GPU, such as 24G" },
    { "--cluster", "NAME", .help = "the cluster that has this folder, if Berth cannot tell" },
    { "--project", "NAME", .help = "its project in the history" },
    { 0 },
};

const struct command kaldi_command = {
    .name = "kaldi",
    .arguments = "[JOB=1:N] LOG COMMAND...",
    .summary = "Stand in for Kaldi's slurm.pl or queue.pl",
    .details = "It runs in this folder, on this cluster, and returns when every task has ended.\n"
               "In cmd.sh: export train_cmd=\"berth kaldi --mem 2G\"",
    .example = "berth kaldi --mem 2G JOB=1:20 exp/log/align.JOB.log align.sh JOB",
    .flags = flags,
    .reads_own_words = true,
    .run = kaldi,
};
