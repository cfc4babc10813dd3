/* What a script's own scheduler would have put around it: its streams, its first folder, a scratch
 * folder, and the commands by which it acts on itself. */
#ifndef COMMON_BATCH_SCRIPT_ENV_H
#define COMMON_BATCH_SCRIPT_ENV_H

#include "dialect.h"

/* Writes the wrapper's settings for those. */
void script_env_write(struct buf *script, const struct batch *batch);

#endif
