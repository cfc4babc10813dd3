/* Why a job failed and what it did with its GPUs, in words. */
#ifndef CLI_OUTPUT_INSIGHT_H
#define CLI_OUTPUT_INSIGHT_H

#include "berth/model/gpu_use.h"
#include "berth/wire/views.h"

/* The job's reason, with any code explained: "gpu_oom (it ran out of GPU memory)". May be NULL. */
const char *job_reason(struct arena *arena, const struct job_view *job);

/* Prints on standard error the log line that shows why the job failed, and the advice, if the job
 * has them. */
void say_diagnosis(struct arena *arena, const struct job_view *job);

/* Prints the job's reason, that log line and the advice, as lines of `berth show`. */
void print_diagnosis(struct arena *arena, const struct job_view *job);

/* As print_diagnosis(), after an empty line, for the first of the TASKS that has advice. */
void print_first_diagnosis(struct arena *arena, struct job_views tasks);

/* As text_hang(), but the command that ends ADVICE is never broken, so that it can be copied. */
const char *hang_advice(struct arena *arena, const char *lead, const char *advice, int indent,
                        int width);

/* The values of lines of `berth show`; NULL where there is nothing to say. */
struct gpu_lines {
    const char *utilisation, *memory, *note;
};

struct gpu_lines gpu_lines(struct arena *arena, const struct gpu_use *use);

/* Prints those lines for JOB, which is the server's JSON, if the job's GPUs were sampled. */
int print_gpu_use(struct arena *arena, const json_t *job, struct error *err);

#endif
