/* Asks the site what it thinks the lab has left. */
#ifndef AGENT_BALANCE_BALANCE_H
#define AGENT_BALANCE_BALANCE_H

#include "berth/wire/finding.h"
#include "config/profile.h"

/* The figures that OUTPUT has for the accounts of the profile's offers, or all if they name none.
 * An error quotes nothing of it. */
int balance_read(struct arena *arena, const struct profile *profile, const char *output,
                 struct site_balances *balances, struct error *err);

/* Runs the balance command. Only STATEMENT may leave the login node. On failure it has a problem,
 * and ERR may say more, in the command's own words. Returns 0 if there is nothing to report. */
int balance_ask(struct arena *arena, const struct profile *profile, struct balance_report *report,
                struct error *err);

/* For `berth-agent check`: adds the figures, or a warning. */
void balance_check(struct arena *arena, const struct profile *profile,
                   struct check_results *results);

#endif
