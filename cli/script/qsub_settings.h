/* Splits #PBS lines into settings, as both TORQUE's and PBS Pro's qsub do. */
#ifndef CLI_SCRIPT_QSUB_SETTINGS_H
#define CLI_SCRIPT_QSUB_SETTINGS_H

#include "script/directives.h"

/* One option, or one item in the list of -l or -W. */
struct setting {
    const char *name; /* "-N" or "-l walltime"; NULL for a word that belongs to no option */
    const char *value;
    const struct directive *directive;
};

struct settings {
    LIST_OF(struct setting);
};

/* Whether the word after this option is its value. */
bool qsub_takes_next(const char *word);

/* Lists the settings of all DIRECTIVES in order, repeats included. */
int settings_find(struct arena *arena, struct directives directives, struct settings *settings,
                  struct error *err);

#endif
