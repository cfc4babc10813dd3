/* ssh runs a command without a login shell, and at many sites only a login shell has the
 * scheduler's commands, $SCRATCH and the proxy. */
#ifndef AGENT_SETUP_LOGIN_SHELL_H
#define AGENT_SETUP_LOGIN_SHELL_H

#include "berth/base/text.h"

/* Gives this process the variables and the umask of the account's login shell. */
int login_shell_adopt(struct arena *arena, struct error *err);

#endif
