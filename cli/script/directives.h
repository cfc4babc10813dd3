/* Finds a script's directives and splits them into words, by sbatch's rules. */
#ifndef CLI_SCRIPT_DIRECTIVES_H
#define CLI_SCRIPT_DIRECTIVES_H

#include "berth/text.h"

struct directive {
    size_t number; /* of its line */
    const char *line;
    struct texts words;
};

struct directives {
    LIST_OF(struct directive);
};

/* Those that start with PREFIX before the first command. Near misses are added to WARNINGS. */
int directives_find(struct arena *arena, const char *script, const char *prefix,
                    struct directives *directives, struct texts *warnings, struct error *err);

/* Adds the line to an error. Returns -1. */
int directive_failed(const struct directive *directive, struct error *err);

#endif
