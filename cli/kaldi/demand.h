/* What a config's command of sbatch or qsub asks for. */
#ifndef CLI_KALDI_DEMAND_H
#define CLI_KALDI_DEMAND_H

#include "kaldi/config.h"
#include "script/header.h"

struct demand {
    struct header header;
    int64_t max_running;
    struct texts exported; /* the names of the caller's variables that travel, */
    bool exports_all;      /* or all of them */
    struct texts extras;   /* sound options of sbatch for which a spec has no place */
};

/* The line is split and its variables expanded as by a shell, but nothing is run. */
int demand_read(struct arena *arena, const struct kaldi_order *order, struct demand *demand,
                struct error *err);

#endif
