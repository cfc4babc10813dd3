#ifndef CLI_CLIENT_IDEMPOTENT_H
#define CLI_CLIENT_IDEMPOTENT_H

#include "client/session.h"

/* Makes a call that must not take effect twice, even if the user runs the command again.
 *
 * Its idempotency key is kept in $XDG_STATE_HOME/berth until the server has answered. The same
 * request within a day, after "cannot reach" or an interrupt, finds the key and sends it again.
 * If the first got through but the body now differs, that is ERROR_CONFLICT, and the answer has the
 * "first_answer". */
struct once {
    const char *identity; /* what counts as the same request */
    bool is_repeat;       /* is set if the key was an earlier command's, */
    bool was_promised; /* and this if that one said it is safe to repeat, and was not just killed */
};

int call_once(struct session *session, struct once *once, struct call *call, struct error *err);

#endif
