/* What a job did with its GPUs, as sparklines for `berth show`. */
#ifndef CLI_OUTPUT_GPU_USE_H
#define CLI_OUTPUT_GPU_USE_H

#include "berth/model/gpu_use.h"

/* The values of lines of `berth show`; NULL where there is nothing to say. */
struct gpu_lines {
    const char *utilisation, *memory, *note;
};

struct gpu_lines gpu_lines(struct arena *arena, const struct gpu_use *use);

/* Prints those lines for JOB, which is the server's JSON, if the job's GPUs were sampled. */
int print_gpu_use(struct arena *arena, const json_t *job, struct error *err);

#endif
