#ifndef CLI_INVITATION_H
#define CLI_INVITATION_H

#include "berth/command.h"
#include "berth/record.h"

/* Asks the server for an invite and prints it, alone on standard output. ADVICE, on standard
 * error, says what to do with it. BODY may be NULL. */
int print_invitation(struct invocation *call, const char *path, const json_t *body,
                     const char *advice, struct error *err);

#endif
