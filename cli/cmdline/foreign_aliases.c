#include "cmdline/foreign_aliases.h"

// clang-format off
const struct foreign_alias foreign_aliases[] = {
    { "qhold", "hold" },      { "qrls", "release" },    { "qalter", "update" },
    { "srun", "run" },        { "salloc", "shell" },
    { "squeue", "ls" },       { "qstat", "ls" },
    { "list", "ls" },         { "jobs", "ls" },
    { "scancel", "cancel" },  { "qdel", "cancel" },     { "kill", "cancel" },
    { "sinfo", "clusters" },  { "sacct", "history" },

    { "-G", "--gpus" },       { "--gres", "--gpus" },   { "--gpus-per-node", "--gpus" },
    { "-C", "--gpu" },        { "--constraint", "--gpu" },
    { "-c", "--cpus" },       { "--cpus-per-task", "--cpus" },
    { "-N", "--nodes" },      { "--mem-per-cpu", "--mem" },
    { "-t", "--time" },       { "-A", "--account" },
    { "-p", "--offer" },      { "--partition", "--offer" },
    { "-q", "--option" },     { "--qos", "--option" },
    { "-J", "--name" },       { "--job-name", "--name" },
    { "-d", "--after" },      { "--dependency", "--after" },
    { "-a", "--array" },      { "-M", "--cluster" },    { "-D", "--chdir" },
    { "--export", "--set" },  { "--mail-type", "--notify" },
    { "-u", "--user" },       { "--test-only", "--dry-run" },
    { "-H", "--hold" },       { "-b", "--begin" },
    { 0 },
};
// clang-format on
