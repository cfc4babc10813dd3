/* A spec as its user would type it. */
#ifndef CLI_OUTPUT_RECIPE_H
#define CLI_OUTPUT_RECIPE_H

#include "berth/model/spec.h"

/* The options of `berth submit` that ask for all that the spec does, be it from a header. */
struct texts recipe_options(struct arena *arena, const struct spec *spec);

/* The script or program and its arguments, quoted for a shell. */
const char *recipe_command(struct arena *arena, const struct spec *spec);

const char *recipe_quote(struct arena *arena, struct texts words);

#endif
