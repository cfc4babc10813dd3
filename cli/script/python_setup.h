/* Finds the lines with which a shell script chooses or changes its Python. Pure. */
#ifndef CLI_SCRIPT_PYTHON_SETUP_H
#define CLI_SCRIPT_PYTHON_SETUP_H

#include "berth/base/text.h"

/* The number, from 1, of the first such line, and its text in *LINE; or 0. An indented line does
 * not count, so a script can keep such lines under `if [ -z "$BERTH_JOB_ID" ]`. */
size_t find_python_setup(struct arena *arena, const char *script, const char **line);

#endif
