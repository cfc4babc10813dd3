/* Imitates what a script's own scheduler would have set up for it: the files of its standard
 * streams, the folder that it starts in, a scratch folder, and the commands by which it acts on its
 * own job. */
#ifndef BERTH_BATCH_SCRIPT_ENV_H
#define BERTH_BATCH_SCRIPT_ENV_H

#include "dialect.h"

/* Writes the shell variables that tell the wrapper how to set those things up. */
void script_env_write(struct buf *script, const struct batch *batch);

#endif
