/* An environment that Berth builds from a file of the user's project, as opposed to an environment
 * that an agent's profile names. */
#ifndef BERTH_MODEL_ENVIRONMENT_H
#define BERTH_MODEL_ENVIRONMENT_H

#include "berth/model/offer.h"

/* The CUDA version that is assumed of a GPU's driver. A driver runs every release of its major
 * version, and this is the last major version that has Volta and Pascal. */
#define USUAL_CUDA "12.9"

/* The folder among a job's files that holds an image, or an environment's file from outside the
 * project. */
#define ENVIRONMENT_FOLDER ".berth/environment/"

enum environment_kind {
    ENVIRONMENT_NAMED, /* not a file: a name under `envs` in the profile */
    ENVIRONMENT_CONDA, /* environment.yml */
    ENVIRONMENT_UV,    /* uv.lock */
    ENVIRONMENT_PIP,   /* requirements.txt */
    ENVIRONMENT_IMAGE, /* an Apptainer image */
};

/* All zeros for a job without such an environment. */
struct environment_file {
    const char *path; /* among the job's files */

    /* Of this file and of all that it names. Equal digests give equal environments. */
    const char *digest;

    int64_t bytes; /* of an image; 0 for the other kinds */
};

extern const char *const environment_kind_names[];
extern const struct schema environment_file_schema;

/* The kind that the end of a file's name shows. PATH may be NULL. */
enum environment_kind environment_kind_of(const char *path);

/* Whether ENV, the value of --env or NULL, is a file and not a name. */
bool env_names_a_file(const char *env);

int environment_file_check(const struct environment_file *file, struct error *err);

/* The CUDA version to declare to the solver for a job on OFFER, which is one of an agent's OFFERS.
 * An offer without NVIDIA GPUs gets the newest version among the others, so that its jobs share
 * their builds. NULL if there is none, or if FILE is not a conda environment. */
const char *environment_cuda(const struct environment_file *file, struct offers offers,
                             const struct offer *offer);

/* 12 for "12.4", and 0 for NULL. One build serves all offers of a major version. */
int64_t cuda_major(const char *version);

/* Whether TEXT is a version such as "12" or "12.4". */
bool is_cuda_version(const char *text);

#endif
