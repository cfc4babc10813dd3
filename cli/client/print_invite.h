/* What the commands that make an invite share. */
#ifndef CLI_CLIENT_PRINT_INVITE_H
#define CLI_CLIENT_PRINT_INVITE_H

#include "berth/base/record.h"
#include "berth/cmdline/command.h"

/* Asks the server for an invite and prints it: alone in a pipe, and on a terminal after the COMMAND
 * that takes it. WHERE says where to run that command, in a sentence on standard error. BODY may be
 * NULL. */
int print_invite(struct invocation *call, const char *path, const json_t *body, const char *where,
                 const char *command, struct error *err);

#endif
