/* The ids of jobs and groups, as people and scripts write them. */
#ifndef BERTH_MODEL_REFERENCE_H
#define BERTH_MODEL_REFERENCE_H

#include "berth/base/record.h"

/* A job's id, or a group's: one of the two is 0. */
struct reference {
    int64_t job, group;
};

struct references {
    LIST_OF(struct reference);
};

extern const struct schema reference_schema;

/* Parses "12", "g3", or an id as `berth sbatch` and `berth qsub` print it, into a struct
 * reference. */
parse_fn parse_reference;
const char *reference_text(struct arena *arena, struct reference id); /* "12" or "g3" */

#define QSUB_SUFFIX ".berth"

/* The number that stands for a group where Slurm's id of an array would, as in $SLURM_ARRAY_JOB_ID.
 * Slurm gives no job such a number, so a script that passes it to scancel cannot cancel an
 * unrelated job. */
int64_t array_number(int64_t group);

#endif
