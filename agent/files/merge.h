/* A job's folder is its own code, plus what the jobs before it wrote. Pure.
 *
 * Of the earlier jobs that wrote or deleted a path, those count that no other such job came after.
 * If they agree, that is what the path becomes; if not, it is absent. Either way the user's own
 * file wins if its content has changed since their snapshots; to delete it changes no content. */
#ifndef AGENT_FILES_MERGE_H
#define AGENT_FILES_MERGE_H

#include "berth/files/manifest.h"
#include "berth/wire/files.h"

/* The base of an output whose job's snapshot is not known. The user never counts as having changed
 * it. */
#define UNKNOWN_BASE "0000000000000000000000000000000000000000000000000000000000000000"

/* What one earlier job wrote. */
struct layer {
    const struct job_input *input;
    struct manifest files; /* merging narrows them to those that are taken */
    const char *root;      /* the folder that has them, if that is on this cluster */
    bool is_loaded;
    bool is_shown; /* in $BERTH_INPUTS; merging sets it */
};

struct layers {
    LIST_OF(struct layer);
};

struct some_paths {
    struct texts first;
    int64_t count;
};

struct merged {
    /* A file's source is 0 for the code, and else 1 + its layer's place. Its base is what the code
     * has at that path, and what the folder lacks of the code is listed as deleted. */
    struct manifest files;
    struct some_paths conflicts;
    struct some_paths overruled; /* where the user's change has won */
};

/* Whether the job names that one itself, or goes on from a job that did. */
bool inputs_name(const struct inputs *inputs, const struct job_input *input);

/* ERROR_REFUSED if a file that is taken has been lost. */
int merge_layers(struct arena *arena, struct manifest code, const struct inputs *inputs,
                 struct layers layers, struct merged *merged, struct error *err);

#endif
