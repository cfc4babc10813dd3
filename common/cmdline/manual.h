/* `PROGRAM --manual`, which the build keeps as the program's manual page. */
#ifndef COMMON_CMDLINE_MANUAL_H
#define COMMON_CMDLINE_MANUAL_H

#include "berth/cmdline/command.h"

/* Prints the help of every command, as one page in man(7). */
void manual_print(struct arena *arena, const struct program *program);

#endif
