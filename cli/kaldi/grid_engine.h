/* The options of Grid Engine's qsub, in which queue.conf and most cmd.sh files are written. */
#ifndef CLI_KALDI_GRID_ENGINE_H
#define CLI_KALDI_GRID_ENGINE_H

#include "script/request.h"

/* An OPTION is a flag and its values, such as "-pe", "smp", "4". */

/* Whether the option must be Grid Engine's, because it would make no sense to sbatch. */
bool is_grid_engine_only(struct texts option);

/* Whether the option is for the qsub of TORQUE or PBS Pro, and not for Grid Engine's. */
bool is_pbs_only(struct arena *arena, struct texts option);

/* Reads one option into the REQUEST. MAX_RUNNING gets the value of -tc. */
int grid_engine_read(struct arena *arena, struct texts option, struct request *request,
                     int64_t *max_running, struct error *err);

#endif
