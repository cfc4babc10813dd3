/* Kaldi's slurm.conf and queue.conf, which turn a call's options into a command of sbatch or qsub.
 */
#ifndef CLI_KALDI_CONFIG_H
#define CLI_KALDI_CONFIG_H

#include "kaldi/arguments.h"

struct kaldi_config {
    const char *name; /* for messages */
    const char *text;
};

struct kaldi_order {
    const char *line; /* the command that Kaldi would give its shell, less the script */

    /* The options that need no rule. */
    int64_t max_running, gpu_mem_gb;
    struct texts clusters;
    const char *project;
};

/* The file that --config names, else the launcher's own in conf/, else the one built in. */
int kaldi_config_load(struct arena *arena, const struct kaldi_call *call,
                      struct kaldi_config *config, struct error *err);

/* Pure. Adds to the call's warnings. */
int kaldi_config_apply(struct arena *arena, const struct kaldi_config *config,
                       struct kaldi_call *call, struct kaldi_order *order, struct error *err);

#endif
