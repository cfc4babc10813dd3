/* Lets a script that was written for another site run here. Pure. */
#ifndef AGENT_PREFLIGHT_ALIASES_H
#define AGENT_PREFLIGHT_ALIASES_H

#include "config/profile.h"

/* In a shell script, replaces the modules that it loads, the environments that it activates, and
 * the starts of absolute paths. An alias for "cuda" is also one for "cuda/11.8". */
const char *aliases_apply(struct arena *arena, const struct aliases *aliases, const char *script);

#endif
