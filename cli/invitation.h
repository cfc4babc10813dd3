#ifndef CLI_INVITATION_H
#define CLI_INVITATION_H

#include "berth/command.h"
#include "berth/record.h"

/* Asks the server for an invite and prints it: alone in a pipe, and on a terminal with the COMMAND
 * that takes it. WHERE starts the sentence about that, on standard error. BODY may be NULL. */
int print_invitation(struct invocation *call, const char *path, const json_t *body,
                     const char *where, const char *command, struct error *err);

#endif
