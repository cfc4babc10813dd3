#include "diagnose/failure_patterns.h"

#include <string.h>

#include "berth/model/cause.h"

/* No pattern is as loose as "out of memory": TensorFlow says that as it backs off and goes on.
 * A look-alike stands before the row that it resembles. */
// clang-format off
static const struct failure_pattern patterns[] = {
    /* Slurm */
    { PATTERN_KILL,     CAUSE_HOST_OOM,        "Detected * oom-kill event" },
    { PATTERN_KILL,     CAUSE_HOST_OOM,        "Detected * oom_kill event" },
    { PATTERN_KILL,     CAUSE_HOST_OOM,        "have been OOM Killed" },
    { PATTERN_KILL,     CAUSE_HOST_OOM,        "task*: Out Of Memory" },
    { PATTERN_KILL,     CAUSE_HOST_OOM,        "exceeded memory limit (*), being killed" },
    { PATTERN_KILL,     CAUSE_HOST_OOM,        "Exceeded job memory limit" },
    { PATTERN_KILL,     CAUSE_TIME_LIMIT,      "CANCELLED AT * DUE TO TIME LIMIT" },
    { PATTERN_KILL,     CAUSE_PREEMPTED,       "CANCELLED AT * DUE TO PREEMPTION" },
    { PATTERN_KILL,     CAUSE_NODE_FAILURE,    "CANCELLED AT * DUE TO NODE" },

    /* TORQUE and PBS */
    { PATTERN_KILL,     CAUSE_TIME_LIMIT,      "PBS: job killed: walltime * exceeded limit" },
    { PATTERN_KILL,     CAUSE_TIME_LIMIT,      "PBS: job killed: *cput *exceeded limit" },
    { PATTERN_KILL,     CAUSE_HOST_OOM,        "PBS: job killed: *mem *exceeded limit" },
    { PATTERN_KILL,     CAUSE_HOST_OOM,        "Cgroup mem limit exceeded" },
    { PATTERN_KILL,     CAUSE_HOST_OOM,        "Cgroup memsw limit" },
    { PATTERN_KILL,     CAUSE_CPU_LIMIT,       "ncpus * exceeded limit" },

    /* PyTorch */
    { PATTERN_FATAL,    CAUSE_GPU_OOM,         "CUDA out of memory. Tried to allocate" },
    { PATTERN_FATAL,    CAUSE_GPU_OOM,         "Error: CUDA out of memory" },
    { PATTERN_FATAL,    CAUSE_GPU_OOM,         "CUDA error: out of memory" },
    { PATTERN_FATAL,    CAUSE_GPU_OOM,         "CUBLAS_STATUS_ALLOC_FAILED" },
    { PATTERN_FATAL,    CAUSE_GPU_OOM,         "HIP out of memory" },
    { PATTERN_FATAL,    CAUSE_HOST_OOM,        "DefaultCPUAllocator: can't allocate memory" },
    { PATTERN_FATAL,    CAUSE_UNSUPPORTED_GPU, "no kernel image is available for execution" },

    /* TensorFlow, JAX, CuPy and Kaldi */
    { PATTERN_FATAL,    CAUSE_HOST_OOM,        "OOM when allocating tensor *device:CPU:" },
    { PATTERN_FATAL,    CAUSE_GPU_OOM,         "OOM when allocating tensor" },
    { PATTERN_FATAL,    CAUSE_GPU_OOM,         "RESOURCE_EXHAUSTED: Out of memory" },
    { PATTERN_FATAL,    CAUSE_GPU_OOM,         "Resource exhausted: Out of memory" },
    { PATTERN_FATAL,    CAUSE_GPU_OOM,         "RESOURCE_EXHAUSTED: Failed to allocate request for" },
    { PATTERN_FATAL,    CAUSE_GPU_OOM,         "OutOfMemoryError: out of memory to allocate" },
    { PATTERN_FATAL,    CAUSE_GPU_OOM,         "Out of memory allocating * bytes (allocated so far" },
    { PATTERN_FATAL,    CAUSE_GPU_OOM,         "Failed to allocate a memory region of" },

    { PATTERN_FATAL,    CAUSE_HOST_OOM,        "MemoryError: Unable to allocate * for an array" },
    { PATTERN_FATAL,    CAUSE_HOST_OOM,        "[Errno 12] Cannot allocate memory" },

    { PATTERN_FATAL,    CAUSE_DISK_FULL,       "No space left on device" },
    { PATTERN_FATAL,    CAUSE_DISK_FULL,       "NoSpaceLeftError" },
    { PATTERN_FATAL,    CAUSE_DISK_FULL,       "Disk quota exceeded" },

    /* Lmod, which is translated and wraps its lines, and Environment Modules */
    { PATTERN_MISSING,  CAUSE_MISSING_MODULE,  "The following module(s) are" },
    { PATTERN_MISSING,  CAUSE_MISSING_MODULE,  "cannot be loaded as requested" },
    { PATTERN_MISSING,  CAUSE_MISSING_MODULE,  "Die folgenden Module konnten nicht" },
    { PATTERN_MISSING,  CAUSE_MISSING_MODULE,  "Diese Module existieren, aber" },
    { PATTERN_MISSING,  CAUSE_MISSING_MODULE,  "Los siguientes módulos son desconocidos" },
    { PATTERN_MISSING,  CAUSE_MISSING_MODULE,  "Estos módulos existen pero" },
    { PATTERN_MISSING,  CAUSE_MISSING_MODULE,  "Le ou les module(s) suivants sont" },
    { PATTERN_MISSING,  CAUSE_MISSING_MODULE,  "Ce ou ces module(s) existent, mais" },
    { PATTERN_MISSING,  CAUSE_MISSING_MODULE,  "Unable to locate a modulefile for" },

    { PATTERN_MISSING,  CAUSE_MISSING_ENV,     "Could not find conda environment" },
    { PATTERN_MISSING,  CAUSE_MISSING_ENV,     "Not a conda environment" },
    { PATTERN_MISSING,  CAUSE_SHELL_SETUP,     "Run 'conda init' before 'conda activate'" },
    { PATTERN_MISSING,  CAUSE_SHELL_SETUP,     "not been properly configured to use 'conda activate'" },
    { PATTERN_MISSING,  CAUSE_SHELL_SETUP,     "module: command not found" },
    { PATTERN_MISSING,  CAUSE_SHELL_SETUP,     "conda: command not found" },
    { PATTERN_MISSING,  CAUSE_SHELL_SETUP,     " module: not found" }, /* dash */
    { PATTERN_MISSING,  CAUSE_SHELL_SETUP,     " conda: not found" },

    /* Ranks that look for each other, and Hugging Face before it turns to its cache */
    { PATTERN_HARMLESS, NULL,                  "[c10d] The " },
    { PATTERN_HARMLESS, NULL,                  "gloo/transport/" },
    { PATTERN_HARMLESS, NULL,                  "NCCL INFO " },
    { PATTERN_HARMLESS, NULL,                  "socket*Connect: *No route to host" },
    { PATTERN_HARMLESS, NULL,                  "' thrown while requesting " },

    { PATTERN_MISSING,  CAUSE_NO_NETWORK,      "Network is unreachable" },
    { PATTERN_MISSING,  CAUSE_NO_NETWORK,      "No route to host" },
    { PATTERN_MISSING,  CAUSE_NO_NETWORK,      "Temporary failure in name resolution" },
    { PATTERN_MISSING,  CAUSE_NO_NETWORK,      "Name or service not known" },
    { PATTERN_MISSING,  CAUSE_NO_NETWORK,      "curl: (6) Could not resolve" },
    { PATTERN_MISSING,  CAUSE_NO_NETWORK,      "fatal: unable to access *Could not resolve" },
    { PATTERN_MISSING,  CAUSE_NO_NETWORK,      "We couldn't connect to 'https://huggingface.co'" },
    { PATTERN_MISSING,  CAUSE_NO_NETWORK,      "cannot find the requested files in the cached path" },
    { PATTERN_SYMPTOM,  NULL,                  "CondaHTTPError: HTTP 4" }, /* a server did answer */
    { PATTERN_MISSING,  CAUSE_NO_NETWORK,      "CondaHTTPError" },
    { PATTERN_MISSING,  CAUSE_NO_NETWORK,      "CONNECTION FAILED" },

    { PATTERN_SYMPTOM,  CAUSE_MISSING_PACKAGE, "ModuleNotFoundError: No module named" },
    { PATTERN_SYMPTOM,  CAUSE_OLD_LIBRARY,     "version `GLIBCXX_*' not found" },
    { PATTERN_SYMPTOM,  CAUSE_OLD_LIBRARY,     "version `CXXABI_*' not found" },
    { PATTERN_SYMPTOM,  NULL,                  ": command not found" },
    { PATTERN_SYMPTOM,  NULL,                  "ImportError: " },
    { PATTERN_SYMPTOM,  NULL,                  "cannot open shared object file" },

    { PATTERN_GAVE_UP,  NULL,                  "No matching distribution found" },
    { PATTERN_BUG,      NULL,                  "AssertionError" },
    { PATTERN_BUG,      NULL,                  "AttributeError: " },
    { PATTERN_BUG,      NULL,                  "IndentationError: " },
    { PATTERN_BUG,      NULL,                  "IndexError: " },
    { PATTERN_BUG,      NULL,                  "KeyError: " },
    { PATTERN_BUG,      NULL,                  "NameError: " },
    { PATTERN_BUG,      NULL,                  "NotImplementedError: " },
    { PATTERN_BUG,      NULL,                  "RecursionError: " },
    { PATTERN_BUG,      NULL,                  "SyntaxError: " },
    { PATTERN_BUG,      NULL,                  "TypeError: " },
    { PATTERN_BUG,      NULL,                  "UnboundLocalError: " },
    { PATTERN_BUG,      NULL,                  "ValueError: " },
    { PATTERN_BUG,      NULL,                  "ZeroDivisionError: " },
    { PATTERN_BUG,      NULL,                  "RuntimeError: *shapes cannot be multiplied" },
    { PATTERN_BUG,      NULL,                  "RuntimeError: *must match the size of tensor" },
    { PATTERN_BUG,      NULL,                  "RuntimeError: *to be on the same device" },
    { PATTERN_BUG,      NULL,                  "CUDA error: device-side assert triggered" },
    { PATTERN_CHAINED,  NULL,                  "During handling of the above exception" },
    { PATTERN_CHAINED,  NULL,                  "The above exception was the direct cause" },
    { PATTERN_CHAINED,  NULL,                  "Exception ignored " },
    { PATTERN_CHAINED,  NULL,                  "Error in atexit" },
    { PATTERN_CHAINED,  NULL,                  "--- Logging error ---" },
};
// clang-format on

/* Where PATTERN starts in the text from LINE to END, or NULL. */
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
