#include "diagnose/failure_patterns.h"

#include <string.h>

#include "berth/model/cause.h"

/* No pattern is as loose as "out of memory": TensorFlow says that as it backs off and goes on.
 * A look-alike stands before the row that it resembles. */
// clang-format off
static const struct signature signatures[] = {
    /* Slurm */
    { SIGN_KILL,    CAUSE_HOST_OOM,        "Detected * oom-kill event" },
    { SIGN_KILL,    CAUSE_HOST_OOM,        "Detected * oom_kill event" },
    { SIGN_KILL,    CAUSE_HOST_OOM,        "have been OOM Killed" },
    { SIGN_KILL,    CAUSE_HOST_OOM,        "task*: Out Of Memory" },
    { SIGN_KILL,    CAUSE_HOST_OOM,        "exceeded memory limit (*), being killed" },
    { SIGN_KILL,    CAUSE_HOST_OOM,        "Exceeded job memory limit" },
    { SIGN_KILL,    CAUSE_TIME_LIMIT,      "CANCELLED AT * DUE TO TIME LIMIT" },
    { SIGN_KILL,    CAUSE_PREEMPTED,       "CANCELLED AT * DUE TO PREEMPTION" },
    { SIGN_KILL,    CAUSE_NODE_FAILURE,    "CANCELLED AT * DUE TO NODE" },

    /* TORQUE and PBS */
    { SIGN_KILL,    CAUSE_TIME_LIMIT,      "PBS: job killed: walltime * exceeded limit" },
    { SIGN_KILL,    CAUSE_TIME_LIMIT,      "PBS: job killed: *cput *exceeded limit" },
    { SIGN_KILL,    CAUSE_HOST_OOM,        "PBS: job killed: *mem *exceeded limit" },
    { SIGN_KILL,    CAUSE_HOST_OOM,        "Cgroup mem limit exceeded" },
    { SIGN_KILL,    CAUSE_HOST_OOM,        "Cgroup memsw limit" },
    { SIGN_KILL,    CAUSE_CPU_LIMIT,       "ncpus * exceeded limit" },

    /* PyTorch */
    { SIGN_FATAL,   CAUSE_GPU_OOM,         "CUDA out of memory. Tried to allocate" },
    { SIGN_FATAL,   CAUSE_GPU_OOM,         "Error: CUDA out of memory" },
    { SIGN_FATAL,   CAUSE_GPU_OOM,         "CUDA error: out of memory" },
    { SIGN_FATAL,   CAUSE_GPU_OOM,         "CUBLAS_STATUS_ALLOC_FAILED" },
    { SIGN_FATAL,   CAUSE_GPU_OOM,         "HIP out of memory" },
    { SIGN_FATAL,   CAUSE_HOST_OOM,        "DefaultCPUAllocator: can't allocate memory" },
    { SIGN_FATAL,   CAUSE_UNSUPPORTED_GPU, "no kernel image is available for execution" },

    /* TensorFlow, JAX, CuPy and Kaldi */
    { SIGN_FATAL,   CAUSE_HOST_OOM,        "OOM when allocating tensor *device:CPU:" },
    { SIGN_FATAL,   CAUSE_GPU_OOM,         "OOM when allocating tensor" },
    { SIGN_FATAL,   CAUSE_GPU_OOM,         "RESOURCE_EXHAUSTED: Out of memory" },
    { SIGN_FATAL,   CAUSE_GPU_OOM,         "Resource exhausted: Out of memory" },
    { SIGN_FATAL,   CAUSE_GPU_OOM,         "RESOURCE_EXHAUSTED: Failed to allocate request for" },
    { SIGN_FATAL,   CAUSE_GPU_OOM,         "OutOfMemoryError: out of memory to allocate" },
    { SIGN_FATAL,   CAUSE_GPU_OOM,         "Out of memory allocating * bytes (allocated so far" },
    { SIGN_FATAL,   CAUSE_GPU_OOM,         "Failed to allocate a memory region of" },

    { SIGN_FATAL,   CAUSE_HOST_OOM,        "MemoryError: Unable to allocate * for an array" },
    { SIGN_FATAL,   CAUSE_HOST_OOM,        "[Errno 12] Cannot allocate memory" },

    { SIGN_FATAL,   CAUSE_DISK_FULL,       "No space left on device" },
    { SIGN_FATAL,   CAUSE_DISK_FULL,       "NoSpaceLeftError" },
    { SIGN_FATAL,   CAUSE_DISK_FULL,       "Disk quota exceeded" },

    /* Lmod, which is translated and wraps its lines, and Environment Modules */
    { SIGN_LACK,    CAUSE_MISSING_MODULE,  "The following module(s) are" },
    { SIGN_LACK,    CAUSE_MISSING_MODULE,  "cannot be loaded as requested" },
    { SIGN_LACK,    CAUSE_MISSING_MODULE,  "Die folgenden Module konnten nicht" },
    { SIGN_LACK,    CAUSE_MISSING_MODULE,  "Diese Module existieren, aber" },
    { SIGN_LACK,    CAUSE_MISSING_MODULE,  "Los siguientes módulos son desconocidos" },
    { SIGN_LACK,    CAUSE_MISSING_MODULE,  "Estos módulos existen pero" },
    { SIGN_LACK,    CAUSE_MISSING_MODULE,  "Le ou les module(s) suivants sont" },
    { SIGN_LACK,    CAUSE_MISSING_MODULE,  "Ce ou ces module(s) existent, mais" },
    { SIGN_LACK,    CAUSE_MISSING_MODULE,  "Unable to locate a modulefile for" },

    { SIGN_LACK,    CAUSE_MISSING_ENV,     "Could not find conda environment" },
    { SIGN_LACK,    CAUSE_MISSING_ENV,     "Not a conda environment" },
    { SIGN_LACK,    CAUSE_SHELL_SETUP,     "Run 'conda init' before 'conda activate'" },
    { SIGN_LACK,    CAUSE_SHELL_SETUP,     "not been properly configured to use 'conda activate'" },
    { SIGN_LACK,    CAUSE_SHELL_SETUP,     "module: command not found" },
    { SIGN_LACK,    CAUSE_SHELL_SETUP,     "conda: command not found" },
    { SIGN_LACK,    CAUSE_SHELL_SETUP,     " module: not found" }, /* dash */
    { SIGN_LACK,    CAUSE_SHELL_SETUP,     " conda: not found" },

    /* Ranks that look for each other, and Hugging Face before it turns to its cache */
    { SIGN_HARMLESS, NULL,                 "[c10d] The " },
    { SIGN_HARMLESS, NULL,                 "gloo/transport/" },
    { SIGN_HARMLESS, NULL,                 "NCCL INFO " },
    { SIGN_HARMLESS, NULL,                 "socket*Connect: *No route to host" },
    { SIGN_HARMLESS, NULL,                 "' thrown while requesting " },

    { SIGN_LACK,    CAUSE_NO_NETWORK,      "Network is unreachable" },
    { SIGN_LACK,    CAUSE_NO_NETWORK,      "No route to host" },
    { SIGN_LACK,    CAUSE_NO_NETWORK,      "Temporary failure in name resolution" },
    { SIGN_LACK,    CAUSE_NO_NETWORK,      "Name or service not known" },
    { SIGN_LACK,    CAUSE_NO_NETWORK,      "curl: (6) Could not resolve" },
    { SIGN_LACK,    CAUSE_NO_NETWORK,      "fatal: unable to access *Could not resolve" },
    { SIGN_LACK,    CAUSE_NO_NETWORK,      "We couldn't connect to 'https://huggingface.co'" },
    { SIGN_LACK,    CAUSE_NO_NETWORK,      "cannot find the requested files in the cached path" },
    { SIGN_SYMPTOM, NULL,                  "CondaHTTPError: HTTP 4" }, /* a server did answer */
    { SIGN_LACK,    CAUSE_NO_NETWORK,      "CondaHTTPError" },
    { SIGN_LACK,    CAUSE_NO_NETWORK,      "CONNECTION FAILED" },

    { SIGN_SYMPTOM, CAUSE_MISSING_PACKAGE, "ModuleNotFoundError: No module named" },
    { SIGN_SYMPTOM, CAUSE_OLD_LIBRARY,     "version `GLIBCXX_*' not found" },
    { SIGN_SYMPTOM, CAUSE_OLD_LIBRARY,     "version `CXXABI_*' not found" },
    { SIGN_SYMPTOM, NULL,                  ": command not found" },
    { SIGN_SYMPTOM, NULL,                  "ImportError: " },
    { SIGN_SYMPTOM, NULL,                  "cannot open shared object file" },

    { SIGN_GIVING_UP,  NULL, "No matching distribution found" },
    { SIGN_OWN_ERROR,  NULL, "AssertionError" },
    { SIGN_OWN_ERROR,  NULL, "AttributeError: " },
    { SIGN_OWN_ERROR,  NULL, "IndentationError: " },
    { SIGN_OWN_ERROR,  NULL, "IndexError: " },
    { SIGN_OWN_ERROR,  NULL, "KeyError: " },
    { SIGN_OWN_ERROR,  NULL, "NameError: " },
    { SIGN_OWN_ERROR,  NULL, "NotImplementedError: " },
    { SIGN_OWN_ERROR,  NULL, "RecursionError: " },
    { SIGN_OWN_ERROR,  NULL, "SyntaxError: " },
    { SIGN_OWN_ERROR,  NULL, "TypeError: " },
    { SIGN_OWN_ERROR,  NULL, "UnboundLocalError: " },
    { SIGN_OWN_ERROR,  NULL, "ValueError: " },
    { SIGN_OWN_ERROR,  NULL, "ZeroDivisionError: " },
    { SIGN_OWN_ERROR,  NULL, "RuntimeError: *shapes cannot be multiplied" },
    { SIGN_OWN_ERROR,  NULL, "RuntimeError: *must match the size of tensor" },
    { SIGN_OWN_ERROR,  NULL, "RuntimeError: *to be on the same device" },
    { SIGN_OWN_ERROR,  NULL, "CUDA error: device-side assert triggered" },
    { SIGN_AFTERSHOCK, NULL, "During handling of the above exception" },
    { SIGN_AFTERSHOCK, NULL, "The above exception was the direct cause" },
    { SIGN_AFTERSHOCK, NULL, "Exception ignored " },
    { SIGN_AFTERSHOCK, NULL, "Error in atexit" },
    { SIGN_AFTERSHOCK, NULL, "--- Logging error ---" },
};
// clang-format on

/* Where PATTERN starts in the text from LINE to END, or NULL. */
static const char *find(const char *line, const char *end, const char *pattern)
{
    size_t size = strcspn(pattern, "*");
    const char *start = memmem(line, end - line, pattern, size);

    return start && (!pattern[size] || find(start + size, end, pattern + size + 1)) ? start : NULL;
}

const struct signature *signature_find(const char *line, size_t *at)
{
    const char *end = line + strlen(line);

    for (size_t i = 0; i < COUNT(signatures); i++) {
        const char *start = find(line, end, signatures[i].pattern);

        if (start) {
            *at = start - line;
            return &signatures[i];
        }
    }
    return NULL;
}
