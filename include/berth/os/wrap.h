/* Breaks sentences into lines that fit a terminal. */
#ifndef BERTH_OS_WRAP_H
#define BERTH_OS_WRAP_H

#include <stdio.h>

#include "berth/base/text.h"

/* The terminal's columns; 0 if STREAM is not a terminal. */
int terminal_width(FILE *stream);

/* Returns LEAD followed by TEXT as a hanging paragraph. TEXT, which has no line feeds, starts at
 * column INDENT and is broken at spaces to fit WIDTH. With a WIDTH of 0 it is not broken.
 *
 * Two kinds of command are not broken, so that they can be copied: a command between backquotes
 * that fits on a line, and a Berth command that makes up all of TEXT, or all of TEXT after a
 * colon. */
const char *text_hang(struct arena *arena, const char *lead, const char *text, int indent,
                      int width);

/* Breaks each line of TEXT as text_hang() does. The continuation of an indented line is indented
 * further. */
const char *text_wrap(struct arena *arena, const char *text, int width);

#endif
