/* What the commands that make an invite share. */
#ifndef CLI_CLIENT_PRINT_INVITE_H
#define CLI_CLIENT_PRINT_INVITE_H

#include "berth/base/record.h"
#include "berth/cmdline/command.h"

/* Asks the server for an invite, and prints it. A pipe gets only the invite. A terminal gets the
 * COMMAND that redeems the invite, followed by the invite. WHERE, such as "On yen", says where to
 * run that command, and goes into a sentence on standard error. BODY may be NULL. */
int print_invite(struct invocation *call, const char *path, const json_t *body, const char *where,
                 const char *command, struct error *err);

#endif
