/* Kaldi's slurm.conf and queue.conf, which turn a call's options into an sbatch or qsub command. */
#ifndef CLI_KALDI_CONFIG_H
#define CLI_KALDI_CONFIG_H

#include "kaldi/arguments.h"

struct kaldi_config {
    const char *name; /* for messages */
    const char *text;
};

/* What a config makes of a call's options. */
struct kaldi_submission {
    const char *line; /* the command that Kaldi would give its shell, less the script */

    /* These members come from the options that Berth handles itself, without a rule in the
     * config. */
    int64_t max_running, gpu_mem_gb;
    struct texts clusters;
    const char *project;
};

/* Loads the file that --config names, or else the launcher's file in conf/, or else a built-in
 * config. */
int kaldi_config_load(struct arena *arena, const struct kaldi_call *call,
                      struct kaldi_config *config, struct error *err);

/* Applies the config's rules to the call's options, and fills in the SUBMISSION. Does no input or
 * output. Any warnings are added to the call's warnings. */
int kaldi_config_apply(struct arena *arena, const struct kaldi_config *config,
                       struct kaldi_call *call, struct kaldi_submission *submission,
                       struct error *err);

#endif
