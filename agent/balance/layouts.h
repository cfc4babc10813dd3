/* The output of the balance commands whose layout is known: gbalance, mam-balance, sshare,
 * sbalance, sbank, mybalance, nci_account and saldo. */
#ifndef AGENT_BALANCE_LAYOUTS_H
#define AGENT_BALANCE_LAYOUTS_H

#include "berth/model/credits.h"

/* Recognises the layout from the output itself, since sites rename and wrap these commands.
 * BALANCES is empty if the output is understood but sets no limit. An error never quotes the
 * output, which may name people. */
int layouts_read(struct arena *arena, const char *output, struct site_balances *balances,
                 struct error *err);

#endif
