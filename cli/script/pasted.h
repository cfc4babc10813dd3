/* Undoes what web pages and word processors make of a typed line. */
#ifndef CLI_SCRIPT_PASTED_H
#define CLI_SCRIPT_PASTED_H

#include "berth/base/text.h"

/* LINE with plain blanks, quotes and hyphens. Where there are long options, a dash that starts a
 * word may have been two hyphens. */
const char *as_typed(struct arena *arena, const char *line, bool has_long_options);

#endif
