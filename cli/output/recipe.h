/* A spec as its user would type it. */
#ifndef CLI_OUTPUT_RECIPE_H
#define CLI_OUTPUT_RECIPE_H

#include "berth/model/spec.h"

/* The options of `berth submit` that would give this spec, including what came from the script's
 * header. */
struct texts recipe_options(struct arena *arena, const struct spec *spec);

/* The script or program and its arguments, quoted for a shell. */
const char *recipe_command(struct arena *arena, const struct spec *spec);

/* The WORDS as one line, each quoted for a shell. */
const char *recipe_quote(struct arena *arena, struct texts words);

#endif
