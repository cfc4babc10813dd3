/* Berth's words for those of Slurm and PBS, to answer someone who types theirs. */
#ifndef CLI_HABITS_H
#define CLI_HABITS_H

#include "berth/command.h"

extern const struct habit habits[];

#endif
