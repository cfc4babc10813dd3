/* Lets a script that was written for another site run here. Pure. */
#ifndef AGENT_ATTEMPT_ALIASES_H
#define AGENT_ATTEMPT_ALIASES_H

#include "profile.h"

/* Replaces modules on lines that load them, environments on lines that activate them, and the
 * starts of paths anywhere. An alias for "cuda" is also one for "cuda/11.8". */
const char *aliases_apply(struct arena *arena, const struct aliases *aliases, const char *script);

#endif
