/* Look-ups in a program's tables, for the parser, the help, the manual and completion. */
#ifndef COMMON_CMDLINE_TABLES_H
#define COMMON_CMDLINE_TABLES_H

#include "berth/cmdline/command.h"

/* A command's flags as its help lists them, including --json: first those without a heading, and
 * then those of each heading. */
struct flags flags_shown(struct arena *arena, const struct command *command);

/* The heading that stands just before this flag or command, or NULL. */
const char *flag_heading(struct flags shown, const struct flag *flag);
const char *command_heading(const struct program *program, const struct command *command);

/* By name or alias, among the rows of the command's tables. NULL if there is none. */
const struct flag *flag_named(struct arena *arena, const struct command *command, const char *name);

bool word_is_flag(const char *word);

const struct command *command_named(const struct program *program, const char *name);

/* Whether COMMAND is not hidden, and is a subcommand of GROUP: "user add" for "user". */
bool command_is_below(const struct command *command, const char *group);
const struct command *command_first_below(const struct program *program, const char *group);

/* Takes the longest name of a command, or of a group of them, off WORDS. */
const char *command_take_name(struct arena *arena, const struct program *program,
                              struct texts *words);

/* "berth get [OPTIONS] ID [DIR]" */
const char *command_usage(struct arena *arena, const struct program *program,
                          const struct command *command);

#endif
