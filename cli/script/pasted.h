/* Restores a line that was pasted from a web page or a word processor, which turn blanks, quotes
 * and hyphens into look-alikes. */
#ifndef CLI_SCRIPT_PASTED_H
#define CLI_SCRIPT_PASTED_H

#include "berth/base/text.h"

/* LINE with ASCII blanks, quotes and hyphens. With HAS_LONG_OPTIONS, a long dash that starts a word
 * may stand for two hyphens. */
const char *as_typed(struct arena *arena, const char *line, bool has_long_options);

#endif
