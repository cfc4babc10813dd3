/* What the sbatch or qsub command from a Kaldi config asks for. */
#ifndef CLI_KALDI_REQUEST_H
#define CLI_KALDI_REQUEST_H

#include "kaldi/config.h"
#include "script/header.h"

struct kaldi_request {
    struct header header;
    int64_t max_running;
    struct texts exported; /* the names of the caller's variables that the job gets */
    bool exports_all;      /* the job gets all of the caller's variables */
    struct texts extras;   /* valid sbatch options for which a spec has no member */
};

/* The submission's line is split, and its variables expanded, as by a shell. Nothing is run. */
int kaldi_request_read(struct arena *arena, const struct kaldi_submission *submission,
                       struct kaldi_request *asked, struct error *err);

#endif
