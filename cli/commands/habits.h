/* Berth's words for those of Slurm and PBS, to answer someone who types theirs. */
#ifndef CLI_COMMANDS_HABITS_H
#define CLI_COMMANDS_HABITS_H

#include "berth/cmdline/command.h"

extern const struct habit habits[];

#endif
