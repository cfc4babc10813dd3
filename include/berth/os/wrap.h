/* Sentences that fit a terminal. */
#ifndef BERTH_OS_WRAP_H
#define BERTH_OS_WRAP_H

#include <stdio.h>

#include "berth/base/text.h"

/* 0 for a pipe, which has no edge. */
int terminal_width(FILE *stream);

/* LEAD, and beside it one line of TEXT from column INDENT on, broken at spaces to fit WIDTH unless
 * that is 0. So that it can be copied, a command is not broken: one between backquotes, if a line
 * can hold it, or one of Berth's that is all of TEXT or all that follows a colon. */
const char *text_hang(struct arena *arena, const char *lead, const char *text, int indent,
                      int width);

/* The same for each line of TEXT. The rest of an indented line is indented further. */
const char *text_wrap(struct arena *arena, const char *text, int width);

#endif
