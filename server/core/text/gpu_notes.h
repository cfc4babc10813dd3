/* Turns a job's GPU samples into notes for its owner: on idle GPUs, and on unused GPU memory. */
#ifndef SERVER_CORE_TEXT_GPU_NOTES_H
#define SERVER_CORE_TEXT_GPU_NOTES_H

#include "berth/model/gpu_use.h"
#include "berth/wire/views.h"

/* For how long a running job has left all its GPUs idle, if that is half an hour or more; else
 * 0. */
int64_t gpu_long_idle_s(const struct gpu_record *record);

struct gpu_use gpu_use_with_notes(struct arena *arena, const struct job_view *job,
                                  const struct gpu_record *record);

#endif
