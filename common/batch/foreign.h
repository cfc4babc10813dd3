/* Keeps a script's meaning on a scheduler that it was not written for. */
#ifndef BERTH_BATCH_FOREIGN_H
#define BERTH_BATCH_FOREIGN_H

#include "dialect.h"

/* Writes the wrapper's settings for the files that the header names, if it names any. */
void foreign_write_streams(struct buf *script, const struct batch *batch);

/* Adds a shell word NAME=VALUE for each scheduler's variable that the script mentions and that has
 * a true value here. */
void foreign_add_variables(struct buf *script, const struct batch *batch,
                           const struct dialect *dialect, struct texts *words);

#endif
