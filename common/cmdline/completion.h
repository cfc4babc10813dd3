/* `PROGRAM --complete WORD...`, which the scripts in deploy/completion/ call at each Tab. */
#ifndef COMMON_CMDLINE_COMPLETION_H
#define COMMON_CMDLINE_COMPLETION_H

#include "berth/cmdline/command.h"

/* Prints the completions of the last of WORDS, which may be "". The first line is "files" or
 * "folders" if the shell is to list those itself, and else "words". Each further line has a word
 * that needs no quoting, a tab, and a description. After two seconds the process ends silently. */
void completion_print(struct arena *arena, const struct program *program, struct texts words);

#endif
