/* Sets the variables of the scheduler that a script was written for, such as SLURM_JOB_ID or
 * PBS_NODEFILE, to values that are true on the scheduler that runs it. */
#ifndef BERTH_BATCH_VARIABLES_H
#define BERTH_BATCH_VARIABLES_H

#include "dialect.h"

/* Shell words for the scheduler's id of the job, and for its number alone. */
#define JOB_ID_WORD "${submission%%:*}"
#define JOB_NUMBER_WORD "${submission%%[.:]*}"

/* A shell word for the task's index in its array, or NULL. */
const char *array_index_word(struct arena *arena, const struct batch *batch);

/* Adds shell words for the wrapper: NAME=VALUE to set a variable, and NAME to unset it. */
void variables_add(struct buf *script, const struct batch *batch, const struct dialect *dialect,
                   struct texts *words);

#endif
