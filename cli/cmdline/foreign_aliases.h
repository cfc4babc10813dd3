/* Berth's equivalents of the commands and options of Slurm and PBS, to suggest to a user who types
 * one of those. */
#ifndef CLI_CMDLINE_FOREIGN_ALIASES_H
#define CLI_CMDLINE_FOREIGN_ALIASES_H

#include "berth/cmdline/command.h"

extern const struct foreign_alias foreign_aliases[];

#endif
