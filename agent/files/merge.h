/* Merges a job's own code with what the jobs before it wrote, into the list of the job's files.
 * Pure.
 *
 * For each path, only the last writers count: the earlier jobs that wrote or deleted the path, and
 * that no other such job came after. If the last writers agree, the path gets their content. If
 * not, the path is left out. In both cases the user's own file wins if the user has changed its
 * content since those jobs' snapshots. Deleting a file does not count as such a change. */
#ifndef AGENT_FILES_MERGE_H
#define AGENT_FILES_MERGE_H

#include "berth/files/manifest.h"
#include "berth/wire/files.h"

/* The `base` of an output whose job's snapshot is not known. The user then never counts as having
 * changed that file. */
#define UNKNOWN_BASE "0000000000000000000000000000000000000000000000000000000000000000"

/* What one earlier job wrote. */
struct layer {
    const struct job_input *input;
    struct manifest files; /* merging removes the files that the job does not take */
    const char *root;      /* the folder that has the files, if that is on this cluster */
    bool is_loaded;
    bool is_shown; /* the layer appears in $BERTH_INPUTS; merging sets this */
};

struct layers {
    LIST_OF(struct layer);
};

/* The first few of `count` paths, for a message. */
struct path_sample {
    struct texts first;
    int64_t count;
};

struct merged {
    /* A file's `source` is 0 for the job's own code, and otherwise its layer's index plus 1. Its
     * `base` is what the code has at that path. A file of the code that is left out is listed as
     * deleted. */
    struct manifest files;
    struct path_sample conflicts;
    struct path_sample overruled; /* where the user's change has won */
};

/* Whether the job names INPUT's job directly, or continues a job that did. */
bool input_is_named(const struct inputs *inputs, const struct job_input *input);

/* Fills MERGED from the manifest of the job's own CODE and the LAYERS. ERROR_REFUSED if a file that
 * the job takes has been lost. */
int merge_layers(struct arena *arena, struct manifest code, const struct inputs *inputs,
                 struct layers layers, struct merged *merged, struct error *err);

#endif
