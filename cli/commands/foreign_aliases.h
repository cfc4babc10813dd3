/* Berth's words for those of Slurm and PBS, to answer someone who types theirs. */
#ifndef CLI_COMMANDS_FOREIGN_ALIASES_H
#define CLI_COMMANDS_FOREIGN_ALIASES_H

#include "berth/cmdline/command.h"

extern const struct foreign_alias foreign_aliases[];

#endif
