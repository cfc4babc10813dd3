/* Splits a shell script into plain commands, as far as that can be done without being a shell. */
#ifndef AGENT_PREFLIGHT_SHELL_LINES_H
#define AGENT_PREFLIGHT_SHELL_LINES_H

#include "berth/base/text.h"

/* The words up to the next ';' or end of line. "&&" and "||" are words of the statement. */
struct statement {
    struct texts words;
    bool is_nested; /* in an if, a loop, a case or braces */
};

struct statements {
    LIST_OF(struct statement);
};

/* The first few hundred statements. Comments and here-documents are removed, continued lines are
 * joined, and a quoted string is part of one word, with '$' for each blank or operator in it. */
struct statements shell_statements(struct arena *arena, const char *script);

#endif
