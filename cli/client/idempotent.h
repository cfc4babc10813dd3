#ifndef CLI_CLIENT_IDEMPOTENT_H
#define CLI_CLIENT_IDEMPOTENT_H

#include "client/session.h"

/* Makes a call that must not take effect twice, even if the user runs the command again.
 *
 * Its idempotency key is kept in $XDG_STATE_HOME/berth until the server has answered. The same
 * request within a day, after "cannot reach" or an interrupt, finds the key and sends it again.
 * IDENTITY says what counts as the same. If the first got through but the body now differs, that is
 * ERROR_CONFLICT. */
int call_once(struct session *session, const char *identity, struct call *call, struct error *err);

#endif
