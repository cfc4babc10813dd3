/* Reads the balance of the lab's accounts from the site's own command, such as mam-balance. */
#ifndef AGENT_BALANCE_BALANCE_H
#define AGENT_BALANCE_BALANCE_H

#include "berth/wire/finding.h"
#include "config/profile.h"

/* The balances in OUTPUT for the accounts of the profile's offers, or all balances if the profile
 * names no account. An error never quotes OUTPUT, which may name people. */
int balance_read(struct arena *arena, const struct profile *profile, const char *output,
                 struct site_balances *balances, struct error *err);

/* Runs the balance command. Returns 1 if REPORT should be sent, 0 if there is nothing to send, and
 * -1 on failure. REPORT then has a `problem`, and ERR may say more in the command's own words. Only
 * REPORT may leave the login node. */
int balance_ask(struct arena *arena, const struct profile *profile, struct balance_report *report,
                struct error *err);

/* For `berth-agent check`: adds a finding for each balance, or a warning. */
void balance_check(struct arena *arena, const struct profile *profile,
                   struct check_results *results);

#endif
