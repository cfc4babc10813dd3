/* A spec as its user would type it. */
#ifndef CLI_OUTPUT_SPEC_AS_COMMAND_H
#define CLI_OUTPUT_SPEC_AS_COMMAND_H

#include "berth/model/spec.h"

/* The options of `berth submit` that would give this spec, including what came from the script's
 * header. */
struct texts spec_as_options(struct arena *arena, const struct spec *spec);

/* The script or program and its arguments: as words, and as one line for a shell. */
struct texts spec_as_words(struct arena *arena, const struct spec *spec);
const char *spec_as_command(struct arena *arena, const struct spec *spec);

/* The WORDS as one line, each quoted for a shell. */
const char *quote_words(struct arena *arena, struct texts words);

#endif
