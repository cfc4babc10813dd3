/* Why a job failed and what it did with its GPUs, in words. */
#ifndef CLI_OUTPUT_INSIGHT_H
#define CLI_OUTPUT_INSIGHT_H

#include "berth/model/gpu_use.h"
#include "berth/wire/views.h"

/* Its reason, with the meaning of a code: "gpu_oom (it ran out of GPU memory)". NULL for none. */
const char *job_reason(struct arena *arena, const struct job_view *job);

/* Says the deciding line and what to try next, if there are any, on standard error. */
void say_diagnosis(struct arena *arena, const struct job_view *job);

/* Prints them and its reason, as lines of `show`. */
void print_diagnosis(struct arena *arena, const struct job_view *job);

/* The same for the first of a group's tasks that has any, after an empty line. */
void print_first_diagnosis(struct arena *arena, struct job_views tasks);

/* As text_hang(), but the command that ends ADVICE is never broken, so that it can be copied. */
const char *hang_advice(struct arena *arena, const char *lead, const char *advice, int indent,
                        int width);

/* Lines of `show`; NULL where there is nothing to say. */
struct gpu_lines {
    const char *utilisation, *memory, *note;
};

struct gpu_lines gpu_lines(struct arena *arena, const struct gpu_use *use);

/* Prints them for a job as the server sends it, if its GPUs were sampled. */
int print_gpu_use(struct arena *arena, const json_t *job, struct error *err);

#endif
