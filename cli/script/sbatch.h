/* The options of sbatch, as Slurm 22.05 and later read them. */
#ifndef CLI_SCRIPT_SBATCH_H
#define CLI_SCRIPT_SBATCH_H

#include "script/request.h"

extern const struct syntax sbatch_syntax;

/* Whether the word after this option is its value. */
bool sbatch_takes_next(struct arena *arena, const char *word);

/* Reads the DIRECTIVES into REQUEST. An error quotes the faulty line. */
int sbatch_read(struct arena *arena, struct directives directives, struct request *request,
                struct error *err);

#endif
