/* The output of the balance commands whose layout is known: gbalance, mam-balance, sshare,
 * sbalance, sbank, mybalance, nci_account and saldo. */
#ifndef AGENT_BALANCE_LAYOUTS_H
#define AGENT_BALANCE_LAYOUTS_H

#include "berth/model/credits.h"

/* Tells the layout from the output, since sites rename and wrap these commands. FIGURES is empty if
 * the output is understood, and sets no limit. An error never quotes it: it may name people. */
int layouts_read(struct arena *arena, const char *output, struct site_balances *balances,
                 struct error *err);

#endif
