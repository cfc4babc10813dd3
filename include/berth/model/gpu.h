/* The GPU catalogue: what sites call each model, its memory, and how fast it is. */
#ifndef BERTH_MODEL_GPU_H
#define BERTH_MODEL_GPU_H

#include "berth/base/text.h"

struct gpu {
    const char *model; /* bare and in lower case, such as "a100"; NULL if none was recognised */
    int64_t memory_gb; /* 0 unless the text names a size */
};

/* Finds a model and a memory size in a gres type, a feature, or the name of a partition or device:
 * "nvidia_a100-sxm4-80gb", "GPU_SKU:V100_SXM2", "gpuk80". A MIG slice is a model of its own, with
 * the slice's memory. Its name is "a100-3g" if TEXT gives the MIG profile, "h100-47gb" if TEXT
 * gives only the size, and otherwise "a100-mig". A size that the model is not sold with is ignored,
 * unless it is below the model's smallest size. */
struct gpu gpu_identify(struct arena *arena, const char *text);

/* As gpu_identify(), for a node's feature or a partition's name. There a size counts only in a word
 * that is about GPUs: "gpu80" and "volta32gb", but not "mem256gb". */
struct gpu gpu_of_feature(struct arena *arena, const char *feature);

/* Whether FEATURE only describes GPUs, so that gpu_of_feature() captures all that it asks for. */
bool feature_is_about_gpus(struct arena *arena, const char *feature);

/* Identifies a device by the NAME and the MEMORY_MIB that nvidia-smi prints. The result always has
 * a model. Its memory is the nominal size, or 0 if neither argument gives a size. */
struct gpu gpu_of_device(struct arena *arena, const char *name, const char *memory_mib);

/* The model that TEXT names, or else TEXT in lower case: sites have models that we do not know. */
const char *gpu_model_name(struct arena *arena, const char *text);

/* The least memory that the model is sold with, or 0 if it is unknown. A model may come in several
 * sizes, so a name such as "a100" promises only this much. */
int64_t gpu_least_memory_gb(const char *model);

/* A rough rank for training speed, higher is faster; 0 if unknown. */
int gpu_speed(const char *model);

#endif
