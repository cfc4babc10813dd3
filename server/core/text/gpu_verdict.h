/* What a record of GPU use says about a job. Pure. */
#ifndef SERVER_CORE_TEXT_GPU_VERDICT_H
#define SERVER_CORE_TEXT_GPU_VERDICT_H

#include "berth/model/gpu_use.h"
#include "berth/wire/views.h"

/* For how long a running job has left all its GPUs idle, if that is a long while; else 0. */
int64_t gpu_long_idle_s(const struct gpu_record *record);

struct gpu_use gpu_verdict(struct arena *arena, const struct job_view *job,
                           const struct gpu_record *record);

#endif
