/* The options of sbatch, as Slurm 22.05 and later read them. */
#ifndef CLI_SCRIPT_SBATCH_H
#define CLI_SCRIPT_SBATCH_H

#include "script/request.h"

extern const struct syntax sbatch_syntax;

int sbatch_read(struct arena *arena, struct directives directives, struct request *request,
                struct error *err);

#endif
