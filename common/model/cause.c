#include "berth/model/cause.h"

#include "berth/base/text.h"

const struct cause causes[] = {
    { CAUSE_GPU_OOM, "it ran out of GPU memory" },
    { CAUSE_HOST_OOM, "it ran out of main memory" },
    { CAUSE_TIME_LIMIT, "it ran out of time" },
    { CAUSE_CPU_LIMIT, "it used more CPUs than it asked for" },
    { CAUSE_NODE_FAILURE, "it lost its node" },
    { CAUSE_PREEMPTED, "its node was given to a job of higher priority" },
    { CAUSE_UNSUPPORTED_GPU, "its software was not built for that GPU" },
    { CAUSE_DISK_FULL, "a disk or a quota is full" },
    { CAUSE_NO_NETWORK, "it could not reach the network" },
    { CAUSE_MISSING_MODULE, "a module could not be loaded" },
    { CAUSE_MISSING_ENV, "a conda environment is missing" },
    { CAUSE_MISSING_PACKAGE, "a Python package is missing" },
    { CAUSE_SHELL_SETUP, "its shell was not set up for conda or modules" },
    { CAUSE_OLD_LIBRARY, "the system's libstdc++ is too old for it" },
    { CAUSE_REQUEUED, "it requeued itself more often than is allowed" },
    { 0 },
};

const char *cause_in_words(const char *cause)
{
    for (const struct cause *each = causes; each->code; each++)
        if (text_equal(each->code, cause))
            return each->words;
    return NULL;
}
