/* The causes of failure that Berth can name. Each is a code that users' scripts read. A cause is
 * sent and stored as text. */
#ifndef BERTH_MODEL_CAUSE_H
#define BERTH_MODEL_CAUSE_H

#define CAUSE_GPU_OOM "gpu_oom"
#define CAUSE_HOST_OOM "host_oom"
#define CAUSE_TIME_LIMIT "time_limit"
#define CAUSE_CPU_LIMIT "cpu_limit"
#define CAUSE_NODE_FAILURE "node_failure"
#define CAUSE_PREEMPTED "preempted"
#define CAUSE_UNSUPPORTED_GPU "unsupported_gpu"
#define CAUSE_DISK_FULL "disk_full"
#define CAUSE_NO_NETWORK "no_network"
#define CAUSE_MISSING_MODULE "missing_module"
#define CAUSE_MISSING_ENV "missing_env"
#define CAUSE_MISSING_PACKAGE "missing_package"
#define CAUSE_SHELL_SETUP "shell_setup"
#define CAUSE_OLD_LIBRARY "old_library"
#define CAUSE_REQUEUED "requeued"

/* An attempt is declined with this cause if the cluster lacks a module or a file that the script
 * uses, although the script would carry on without it. */
#define DECLINED_AS_LACKING "lacking"

/* An attempt is declined with this cause if the job's environment could not be built there. */
#define DECLINED_AS_UNBUILT "unbuilt"

/* An attempt that is still assigned has this cause while it waits for a transfer or a build. */
#define WAITS_AS_UNREADY "unready"

/* An attempt is returned with this cause if the scheduler accepts no jobs, or no more jobs, for
 * now. */
#define RETURNED_FOR_NOW "for_now"

struct cause {
    const char *code, *words;
};

extern const struct cause causes[]; /* the last is zeros */

/* "it ran out of GPU memory"; NULL for text that is no known code. */
const char *cause_in_words(const char *cause);

#endif
