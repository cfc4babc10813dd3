/* Finds a script's directives and splits them into words. */
#ifndef CLI_SCRIPT_DIRECTIVES_H
#define CLI_SCRIPT_DIRECTIVES_H

#include "berth/base/text.h"

/* How a submit command reads a header. */
struct syntax {
    const char *prefix;
    const char *comment_marks; /* a line that starts with one of these does not end the header */
    const char *word_ends;
    bool takes_indented, joins_lines, has_long_options;
};

struct directive {
    size_t number; /* the line's number; 0 for the options on a command line */
    const char *line;
    struct texts words;
    const char *comment; /* the rest of the line, from a '#'; or "" */
};

struct directives {
    LIST_OF(struct directive);
};

/* Finds the directives before the script's first command. Lines that look like directives, but that
 * the scheduler would ignore, are added to WARNINGS. */
int directives_find(struct arena *arena, const char *script, const struct syntax *syntax,
                    struct directives *directives, struct texts *warnings, struct error *err);

/* Adds the options that were typed after `berth sbatch` or `berth qsub`, as one more directive.
 * This "typed" directive comes last, so its options win over the script's. */
void directives_add_typed(struct arena *arena, struct directives *directives, struct texts words);
bool directive_is_typed(const struct directive *directive);

/* Adds the directive's line and its number to the error, unless the directive was typed. Returns
 * -1. */
int directive_failed(const struct directive *directive, struct error *err);

/* Adds "line 3: PROBLEM: the line" to WARNINGS, unless there are already too many to read. */
void directive_warn(struct arena *arena, const struct directive *directive, const char *problem,
                    struct texts *warnings);

#endif
