/* Why a job failed and what to try next, in words. */
#ifndef CLI_OUTPUT_DIAGNOSIS_H
#define CLI_OUTPUT_DIAGNOSIS_H

#include "berth/wire/views.h"

/* The job's reason, with any code explained: "gpu_oom (it ran out of GPU memory)". May be NULL. */
const char *job_reason(struct arena *arena, const struct job_view *job);

/* Prints on standard error the log line that shows why the job failed, and the advice, if the job
 * has them. */
void log_diagnosis(struct arena *arena, const struct job_view *job);

/* Prints the job's reason, the log line that shows why it failed, and the advice, as lines of
 * `berth show`. */
void print_diagnosis(struct arena *arena, const struct job_view *job);

/* As print_diagnosis(), after an empty line, for the first of the TASKS that has advice. */
void print_first_diagnosis(struct arena *arena, struct job_views tasks);

/* As text_hang(), but the command that ends ADVICE is never broken, so that it can be copied. */
const char *hang_advice(struct arena *arena, const char *lead, const char *advice, int indent,
                        int width);

#endif
