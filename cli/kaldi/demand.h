/* What the sbatch or qsub command from a Kaldi config asks for. */
#ifndef CLI_KALDI_DEMAND_H
#define CLI_KALDI_DEMAND_H

#include "kaldi/config.h"
#include "script/header.h"

struct demand {
    struct header header;
    int64_t max_running;
    struct texts exported; /* the names of the caller's variables that the job gets */
    bool exports_all;      /* the job gets all of the caller's variables */
    struct texts extras;   /* valid sbatch options for which a spec has no member */
};

/* The submission's line is split, and its variables expanded, as by a shell. Nothing is run. */
int demand_read(struct arena *arena, const struct kaldi_order *order, struct demand *demand,
                struct error *err);

#endif
