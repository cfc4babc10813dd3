/* A profile's pattern, for a balance command whose layout is not known.
 *
 * It is a POSIX extended regular expression, with \d, \s and \n. The placeholder {available}
 * matches the amount that is left. A pattern may have both {granted} and {used} instead, and may
 * also have an {account}. A pattern without placeholders must have exactly one group, which matches
 * what is left. */
#ifndef AGENT_BALANCE_PATTERN_H
#define AGENT_BALANCE_PATTERN_H

#include "config/balance_source.h"

/* Fails, and says why, unless PATTERN compiles and can give a balance. */
int pattern_check(struct arena *arena, const char *pattern, struct error *err);

/* Gives a balance for each account that the pattern matches. An error never quotes the output. */
int pattern_read(struct arena *arena, const struct balance_source *source, const char *output,
                 struct site_balances *balances, struct error *err);

#endif
