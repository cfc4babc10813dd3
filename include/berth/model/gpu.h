/* The GPU catalogue: what sites call each model, its memory, and how fast it is. */
#ifndef BERTH_MODEL_GPU_H
#define BERTH_MODEL_GPU_H

#include "berth/base/text.h"

struct gpu {
    const char *model; /* bare and in lower case, such as "a100"; NULL if none was recognised */
    int64_t memory_gb; /* 0 unless the text names a size */
};

/* Finds a model and a size in a gres type, a feature, a partition's or a driver's name:
 * "nvidia_a100-sxm4-80gb", "GPU_SKU:V100_SXM2", "gpuk80". A MIG slice is a model of its own,
 * with the slice's memory: "a100-3g" by its profile, else "h100-47gb" by its size, else "a100-mig".
 * A size that the model is not sold with, and that is too large, counts as none. */
struct gpu gpu_identify(struct arena *arena, const char *text);

/* The same for a node's feature or a partition's name, where a size counts only in a word that is
 * about GPUs: "gpu80" and "volta32gb", but not "mem256gb". */
struct gpu gpu_of_feature(struct arena *arena, const char *feature);

/* Whether a job with GPUs needs nothing more of a feature than what gpu_of_feature() finds. */
bool feature_is_about_gpus(struct arena *arena, const char *feature);

/* A device by the NAME and the MEMORY_MIB that nvidia-smi prints. It always has a model. Its memory
 * is the nominal size, or 0 if neither tells. */
struct gpu gpu_of_device(struct arena *arena, const char *name, const char *memory_mib);

/* The model that TEXT names, or else TEXT in lower case: sites have models that we do not know. */
const char *gpu_model_name(struct arena *arena, const char *text);

/* The least memory that the model is sold with, or 0. A bare name does not fix the size. */
int64_t gpu_least_memory_gb(const char *model);

/* A rough rank for training speed, higher is faster; 0 if unknown. */
int gpu_speed(const char *model);

#endif
