/* What a job did with its GPUs. Utilisation is a percentage, averaged over the job's GPUs. Memory
 * is that of the fullest GPU. Either is NONE where nvidia-smi does not give it. */
#ifndef BERTH_MODEL_GPU_USE_H
#define BERTH_MODEL_GPU_USE_H

#include "berth/base/limits.h"
#include "berth/base/record.h"

#define LIMIT_GPU_SAMPLES 120 /* as in agent/wrapper/sampler.sh */
#define LIMIT_GPU_RECORD (16 * KIB)

/* The mean utilisation and the peak of memory, since the previous sample. */
struct gpu_sample {
    int64_t at_s; /* seconds since the run started */
    int64_t utilisation, memory_mib;
};

struct gpu_samples {
    LIST_OF(struct gpu_sample);
};

/* What agent/wrapper/sampler.sh has seen of one run so far. */
struct gpu_record {
    int64_t gpus, gpus_used; /* how many GPUs are watched, and how many were ever busy */
    int64_t utilisation, peak_memory_mib;
    int64_t memory_mib; /* the memory that one GPU has */
    int64_t measured_s; /* seconds for which utilisation is known */
    int64_t idle_gpu_s; /* idle seconds, summed over the GPUs */
    int64_t idle_s;     /* seconds for which all the GPUs have now been idle */
    struct gpu_samples samples;
};

/* What members see of the record of a job's latest run. */
struct gpu_use {
    int64_t utilisation, peak_memory_mib, memory_mib;
    bool idle;        /* the job left some or all of its GPUs idle */
    const char *note; /* says that GPUs idled, or that the job asked for far too much; or NULL */
    struct gpu_samples samples;
};

extern const struct schema gpu_record_schema, gpu_use_schema;

int gpu_record_check(const struct gpu_record *record, struct error *err);

#endif
