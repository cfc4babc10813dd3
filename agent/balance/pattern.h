/* A profile's pattern, for a balance command whose layout is not known.
 *
 * It is a POSIX extended regular expression, with \d, \s and \n. In it {available} stands for a
 * number; or {granted} and {used} do, and it may have an {account}. Without any of these, its one
 * group is what is available. */
#ifndef AGENT_BALANCE_PATTERN_H
#define AGENT_BALANCE_PATTERN_H

#include "config/balance_source.h"

int pattern_check(struct arena *arena, const char *pattern, struct error *err);

/* Gives a balance for each account that the pattern matches. An error never quotes the output. */
int pattern_read(struct arena *arena, const struct balance_source *source, const char *output,
                 struct site_balances *balances, struct error *err);

#endif
