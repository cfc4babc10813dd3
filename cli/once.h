#ifndef CLI_ONCE_H
#define CLI_ONCE_H

#include "session.h"

/* Makes a call that must not take effect twice, even if the user runs the command again.
 *
 * Its idempotency key is kept in $XDG_STATE_HOME/berth until the server has answered. The same
 * request within a day, after "cannot reach" or an interrupt, finds the key and sends it again. */
int call_once(struct session *session, struct call *call, struct error *err);

#endif
