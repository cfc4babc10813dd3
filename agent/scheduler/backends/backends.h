/* The table of all back ends, and the choice among them. */
#ifndef AGENT_SCHEDULER_BACKENDS_BACKENDS_H
#define AGENT_SCHEDULER_BACKENDS_BACKENDS_H

#include "scheduler/scheduler.h"

int scheduler_named(struct arena *arena, const char *name, const struct scheduler **scheduler,
                    struct error *err);

/* The back end for this machine's scheduler; `local` if it has none. If it has the commands of
 * several, the first on the PATH that answers is taken. */
const struct scheduler *scheduler_detect(struct arena *arena);

#endif
