/* Finds the paths that an environment's file may name: other lists of requirements, local packages,
 * and the project itself. Pure. */
#ifndef CLI_SCRIPT_NAMED_PATHS_H
#define CLI_SCRIPT_NAMED_PATHS_H

#include "berth/base/text.h"

/* Both functions may also return words that are not paths, so the caller must drop those that do
 * not exist. */

/* For requirements.txt, and for environment.yml, whose `pip` section has such lines. */
struct texts paths_in_requirements(struct arena *arena, const char *text);

/* For uv.lock and pyproject.toml. */
struct texts paths_in_toml(struct arena *arena, const char *text);

#endif
