/* `PROGRAM --complete WORD...`, which the scripts in deploy/completion/ call at each Tab. */
#ifndef COMMON_CMDLINE_COMPLETION_H
#define COMMON_CMDLINE_COMPLETION_H

#include "berth/cmdline/command.h"

/* Prints what could take the place of the last of WORDS, which may be empty. The first line is
 * "files" or "folders", which the shell is to list, or "words". Each further line is a word that
 * needs no quoting, a tab, and a description. If that takes too long, the process ends silently. */
void completion_print(struct arena *arena, const struct program *program, struct texts words);

#endif
