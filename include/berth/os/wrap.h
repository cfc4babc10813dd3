/* Breaks sentences into lines that fit a terminal. */
#ifndef BERTH_OS_WRAP_H
#define BERTH_OS_WRAP_H

#include <stdio.h>

#include "berth/base/text.h"

/* The terminal's columns; 0 if STREAM is not a terminal. */
int terminal_width(FILE *stream);

/* LEAD, and beside it the single line TEXT from column INDENT on, broken at spaces to fit WIDTH. A
 * WIDTH of 0 breaks nothing.
 *
 * Commands stay whole, so that they can be copied: a command between backquotes, if it fits on a
 * line, and a command of Berth's that is all of TEXT or all that follows a colon. */
const char *text_hang(struct arena *arena, const char *lead, const char *text, int indent,
                      int width);

/* Breaks each line of TEXT as text_hang() does. The continuation of an indented line is indented
 * further. */
const char *text_wrap(struct arena *arena, const char *text, int width);

#endif
