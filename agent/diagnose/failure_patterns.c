#include "diagnose/failure_patterns.h"

#include <string.h>

#include "berth/model/cause.h"

/* No pattern is as loose as "out of memory": TensorFlow says that as it backs off and goes on. The
 * first match wins, so a special case stands before the more general row that would match it
 * too. */
// clang-format off
static const struct failure_pattern patterns[] = {
    /* Slurm */
    { LINE_KILL,    CAUSE_HOST_OOM,        "Detected * oom-kill event" },
    { LINE_KILL,    CAUSE_HOST_OOM,        "Detected * oom_kill event" },
    { LINE_KILL,    CAUSE_HOST_OOM,        "have been OOM Killed" },
    { LINE_KILL,    CAUSE_HOST_OOM,        "task*: Out Of Memory" },
    { LINE_KILL,    CAUSE_HOST_OOM,        "exceeded memory limit (*), being killed" },
    { LINE_KILL,    CAUSE_HOST_OOM,        "Exceeded job memory limit" },
    { LINE_KILL,    CAUSE_TIME_LIMIT,      "CANCELLED AT * DUE TO TIME LIMIT" },
    { LINE_KILL,    CAUSE_PREEMPTED,       "CANCELLED AT * DUE TO PREEMPTION" },
    { LINE_KILL,    CAUSE_NODE_FAILURE,    "CANCELLED AT * DUE TO NODE" },

    /* TORQUE and PBS */
    { LINE_KILL,    CAUSE_TIME_LIMIT,      "PBS: job killed: walltime * exceeded limit" },
    { LINE_KILL,    CAUSE_TIME_LIMIT,      "PBS: job killed: *cput *exceeded limit" },
    { LINE_KILL,    CAUSE_HOST_OOM,        "PBS: job killed: *mem *exceeded limit" },
    { LINE_KILL,    CAUSE_HOST_OOM,        "Cgroup mem limit exceeded" },
    { LINE_KILL,    CAUSE_HOST_OOM,        "Cgroup memsw limit" },
    { LINE_KILL,    CAUSE_CPU_LIMIT,       "ncpus * exceeded limit" },

    /* PyTorch */
    { LINE_FATAL,   CAUSE_GPU_OOM,         "CUDA out of memory. Tried to allocate" },
    { LINE_FATAL,   CAUSE_GPU_OOM,         "Error: CUDA out of memory" },
    { LINE_FATAL,   CAUSE_GPU_OOM,         "CUDA error: out of memory" },
    { LINE_FATAL,   CAUSE_GPU_OOM,         "CUBLAS_STATUS_ALLOC_FAILED" },
    { LINE_FATAL,   CAUSE_GPU_OOM,         "HIP out of memory" },
    { LINE_FATAL,   CAUSE_HOST_OOM,        "DefaultCPUAllocator: can't allocate memory" },
    { LINE_FATAL,   CAUSE_UNSUPPORTED_GPU, "no kernel image is available for execution" },

    /* TensorFlow, JAX, CuPy and Kaldi */
    { LINE_FATAL,   CAUSE_HOST_OOM,        "OOM when allocating tensor *device:CPU:" },
    { LINE_FATAL,   CAUSE_GPU_OOM,         "OOM when allocating tensor" },
    { LINE_FATAL,   CAUSE_GPU_OOM,         "RESOURCE_EXHAUSTED: Out of memory" },
    { LINE_FATAL,   CAUSE_GPU_OOM,         "Resource exhausted: Out of memory" },
    { LINE_FATAL,   CAUSE_GPU_OOM,         "RESOURCE_EXHAUSTED: Failed to allocate request for" },
    { LINE_FATAL,   CAUSE_GPU_OOM,         "OutOfMemoryError: out of memory to allocate" },
    { LINE_FATAL,   CAUSE_GPU_OOM,         "Out of memory allocating * bytes (allocated so far" },
    { LINE_FATAL,   CAUSE_GPU_OOM,         "Failed to allocate a memory region of" },

    { LINE_FATAL,   CAUSE_HOST_OOM,        "MemoryError: Unable to allocate * for an array" },
    { LINE_FATAL,   CAUSE_HOST_OOM,        "[Errno 12] Cannot allocate memory" },

    { LINE_FATAL,   CAUSE_DISK_FULL,       "No space left on device" },
    { LINE_FATAL,   CAUSE_DISK_FULL,       "NoSpaceLeftError" },
    { LINE_FATAL,   CAUSE_DISK_FULL,       "Disk quota exceeded" },

    /* Lmod, which is translated and wraps its lines, and Environment Modules */
    { LINE_MISSING, CAUSE_MISSING_MODULE,  "The following module(s) are" },
    { LINE_MISSING, CAUSE_MISSING_MODULE,  "cannot be loaded as requested" },
    { LINE_MISSING, CAUSE_MISSING_MODULE,  "Die folgenden Module konnten nicht" },
    { LINE_MISSING, CAUSE_MISSING_MODULE,  "Diese Module existieren, aber" },
    { LINE_MISSING, CAUSE_MISSING_MODULE,  "Los siguientes módulos son desconocidos" },
    { LINE_MISSING, CAUSE_MISSING_MODULE,  "Estos módulos existen pero" },
    { LINE_MISSING, CAUSE_MISSING_MODULE,  "Le ou les module(s) suivants sont" },
    { LINE_MISSING, CAUSE_MISSING_MODULE,  "Ce ou ces module(s) existent, mais" },
    { LINE_MISSING, CAUSE_MISSING_MODULE,  "Unable to locate a modulefile for" },

    { LINE_MISSING, CAUSE_MISSING_ENV,     "Could not find conda environment" },
    { LINE_MISSING, CAUSE_MISSING_ENV,     "Not a conda environment" },
    { LINE_MISSING, CAUSE_SHELL_SETUP,     "Run 'conda init' before 'conda activate'" },
    { LINE_MISSING, CAUSE_SHELL_SETUP,     "not been properly configured to use 'conda activate'" },
    { LINE_MISSING, CAUSE_SHELL_SETUP,     "module: command not found" },
    { LINE_MISSING, CAUSE_SHELL_SETUP,     "conda: command not found" },
    { LINE_MISSING, CAUSE_SHELL_SETUP,     " module: not found" }, /* dash */
    { LINE_MISSING, CAUSE_SHELL_SETUP,     " conda: not found" },

    /* Ranks that look for each other, and Hugging Face before it turns to its cache */
    { LINE_FALSE_ALARM, NULL,              "[c10d] The " },
    { LINE_FALSE_ALARM, NULL,              "gloo/transport/" },
    { LINE_FALSE_ALARM, NULL,              "NCCL INFO " },
    { LINE_FALSE_ALARM, NULL,              "socket*Connect: *No route to host" },
    { LINE_FALSE_ALARM, NULL,              "' thrown while requesting " },

    { LINE_MISSING, CAUSE_NO_NETWORK,      "Network is unreachable" },
    { LINE_MISSING, CAUSE_NO_NETWORK,      "No route to host" },
    { LINE_MISSING, CAUSE_NO_NETWORK,      "Temporary failure in name resolution" },
    { LINE_MISSING, CAUSE_NO_NETWORK,      "Name or service not known" },
    { LINE_MISSING, CAUSE_NO_NETWORK,      "curl: (6) Could not resolve" },
    { LINE_MISSING, CAUSE_NO_NETWORK,      "fatal: unable to access *Could not resolve" },
    { LINE_MISSING, CAUSE_NO_NETWORK,      "We couldn't connect to 'https://huggingface.co'" },
    { LINE_MISSING, CAUSE_NO_NETWORK,      "cannot find the requested files in the cached path" },
    { LINE_SYMPTOM, NULL,                  "CondaHTTPError: HTTP 4" }, /* a server did answer */
    { LINE_MISSING, CAUSE_NO_NETWORK,      "CondaHTTPError" },
    { LINE_MISSING, CAUSE_NO_NETWORK,      "CONNECTION FAILED" },

    { LINE_SYMPTOM, CAUSE_MISSING_PACKAGE, "ModuleNotFoundError: No module named" },
    { LINE_SYMPTOM, CAUSE_OLD_LIBRARY,     "version `GLIBCXX_*' not found" },
    { LINE_SYMPTOM, CAUSE_OLD_LIBRARY,     "version `CXXABI_*' not found" },
    { LINE_SYMPTOM, NULL,                  ": command not found" },
    { LINE_SYMPTOM, NULL,                  "ImportError: " },
    { LINE_SYMPTOM, NULL,                  "cannot open shared object file" },

    { LINE_GAVE_UP, NULL,                  "No matching distribution found" },
    { LINE_BUG,     NULL,                  "AssertionError" },
    { LINE_BUG,     NULL,                  "AttributeError: " },
    { LINE_BUG,     NULL,                  "IndentationError: " },
    { LINE_BUG,     NULL,                  "IndexError: " },
    { LINE_BUG,     NULL,                  "KeyError: " },
    { LINE_BUG,     NULL,                  "NameError: " },
    { LINE_BUG,     NULL,                  "NotImplementedError: " },
    { LINE_BUG,     NULL,                  "RecursionError: " },
    { LINE_BUG,     NULL,                  "SyntaxError: " },
    { LINE_BUG,     NULL,                  "TypeError: " },
    { LINE_BUG,     NULL,                  "UnboundLocalError: " },
    { LINE_BUG,     NULL,                  "ValueError: " },
    { LINE_BUG,     NULL,                  "ZeroDivisionError: " },
    { LINE_BUG,     NULL,                  "RuntimeError: *shapes cannot be multiplied" },
    { LINE_BUG,     NULL,                  "RuntimeError: *must match the size of tensor" },
    { LINE_BUG,     NULL,                  "RuntimeError: *to be on the same device" },
    { LINE_BUG,     NULL,                  "CUDA error: device-side assert triggered" },
    { LINE_CHAINED, NULL,                  "During handling of the above exception" },
    { LINE_CHAINED, NULL,                  "The above exception was the direct cause" },
    { LINE_CHAINED, NULL,                  "Exception ignored " },
    { LINE_CHAINED, NULL,                  "Error in atexit" },
    { LINE_CHAINED, NULL,                  "--- Logging error ---" },
};
// clang-format on

/* Where the pattern TEXT starts between LINE and END, or NULL. */
static const char *find(const char *line, const char *end, const char *text)
{
    size_t size = strcspn(text, "*");
    const char *start = memmem(line, end - line, text, size);

    return start && (!text[size] || find(start + size, end, text + size + 1)) ? start : NULL;
}

const struct failure_pattern *failure_pattern_find(const char *line, size_t *at)
{
    const char *end = line + strlen(line);

    for (size_t i = 0; i < COUNT(patterns); i++) {
        const char *start = find(line, end, patterns[i].text);

        if (start) {
            *at = start - line;
            return &patterns[i];
        }
    }
    return NULL;
}
