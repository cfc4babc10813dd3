/* What a job did with its GPUs, as sparklines for `berth show`. */
#ifndef CLI_OUTPUT_GPU_USE_H
#define CLI_OUTPUT_GPU_USE_H

#include "berth/model/gpu_use.h"

/* The values of the GPU lines of `berth show`. A member is NULL if its line is left out. */
struct gpu_lines {
    const char *utilisation, *memory, *note;
};

struct gpu_lines gpu_lines(struct arena *arena, const struct gpu_use *use);

/* Prints the GPU lines, if the job's GPUs were sampled. JOB is the server's JSON of the job. */
int print_gpu_use(struct arena *arena, const json_t *job, struct error *err);

#endif
