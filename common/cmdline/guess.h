/* Guesses what a user meant by a word that is no command or flag. */
#ifndef COMMON_CMDLINE_GUESS_H
#define COMMON_CMDLINE_GUESS_H

#include "berth/cmdline/command.h"

/* Each gives the end of an error, such as "; did you mean `berth submit`?", or else "". */

const char *guess_command(struct arena *arena, const struct program *program, const char *group,
                          const char *word);
const char *guess_flag(struct arena *arena, const struct program *program,
                       const struct command *command, const char *word);

#endif
